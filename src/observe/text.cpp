#include "observe/text.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "task/quotes.hpp"

namespace crewpool::detail {
namespace {

// The length of the character that `bytes` starts with, or 0 if it is none or NUL.
std::size_t character_length(std::string_view bytes) {
  const auto first = static_cast<unsigned char>(bytes.front());
  if (first < 0x80) return first != 0 ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length < 2 || length > 4 || length > bytes.size()) return 0;

  std::uint32_t code = first & (0x7FU >> length);
  for (const char letter : bytes.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::countl_one(byte) != 1) return 0;
    code = (code << 6U) | (byte & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least_of_length[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

}  // namespace

std::string as_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    if (const std::size_t length = character_length(bytes); length > 0) {
      text += bytes.substr(0, length);
      bytes.remove_prefix(length);
    } else {
      text += spelled_out(bytes.front());
      bytes.remove_prefix(1);
    }
  }
  return text;
}

std::string quoted_name(std::string_view name) { return as_utf8(in_quotes(name)); }

std::string task_title(std::string_view name) {
  return name.empty() ? "an unnamed task" : quoted_name(name);
}

// By hand, since std::format would round 999.9 us up to a fourth digit.
std::string rounded(std::chrono::nanoseconds span) {
  constexpr std::array<std::pair<std::int64_t, const char*>, 3> units{
      {{1'000'000'000, " s"}, {1'000'000, " ms"}, {1'000, " us"}}};
  for (const auto& [size, unit] : units) {
    if (span.count() < size) continue;
    std::string text = std::to_string(span.count() / size);
    if (text.size() < 3) {
      const std::string fraction = std::to_string(size + span.count() % size);
      text += '.' + fraction.substr(1, 3 - text.size());
    }
    return text + unit;
  }
  return std::to_string(span.count()) + " ns";
}

}  // namespace crewpool::detail
