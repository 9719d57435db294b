#include "cron/text.hpp"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <format>
#include <limits>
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
  return trimmed(text);
}

std::string_view trimmed(std::string_view text) {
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

Halves cut_at(std::string_view text, char mark) {
  const std::size_t position = text.find(mark);
  if (position == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, position), text.substr(position + 1)};
}

std::optional<int> whole_number(std::string_view text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos) {
    return std::nullopt;
  }
  int value = std::numeric_limits<int>::max();  // stays if the number is too large
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

}  // namespace crewpool::cron
