#include "cron/text.hpp"

#include <algorithm>
#include <cstddef>
#include <format>
#include <stdexcept>

#include "task/quotes.hpp"

namespace crewpool::cron {
namespace {

constexpr std::size_t max_input_bytes = 1024;
constexpr std::size_t excerpt_bytes = 32;

char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

void refuse(std::string_view subject, std::string_view text, std::string_view reason) {
  throw std::invalid_argument(
      std::format("crewpool: invalid cron {} {}: {}", subject, in_quotes(text), reason));
}

std::string_view checked_input(std::string_view subject, std::string_view text) {
  if (text.size() > max_input_bytes) {
    refuse(subject, std::string(text.substr(0, excerpt_bytes)) + "...",
           std::format("longer than {} bytes", max_input_bytes));
  }
  constexpr std::string_view padding = " \t\r\n";
  const std::size_t first = text.find_first_not_of(padding);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(padding) - first + 1);
}

std::string in_quotes(std::string_view text) {
  std::string result;
  for (const char c : detail::in_quotes(text)) {
    result += static_cast<unsigned char>(c) > '~' ? detail::spelled_out(c) : std::string(1, c);
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find_first_of(separators);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

}  // namespace crewpool::cron
