#include "durable/text.hpp"

#include <array>
#include <bit>
#include <cstddef>

namespace crewpool::durable::detail {
namespace {

// The bytes of the first character, or 0 if that is malformed or a control character.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | static_cast<char32_t>(next & 0x3F);
  }
  constexpr std::array<char32_t, 3> lowest{0xA0, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < lowest.at(length - 2) || code > 0x10FFFF || surrogate || reorders ? 0 : length;
}

std::string escape_of(char byte) {
  constexpr std::string_view named = "\\\n\r\t";
  constexpr std::string_view letters = "\\nrt";
  constexpr std::string_view digits = "0123456789abcdef";
  if (named.contains(byte)) return {'\\', letters[named.find(byte)]};
  const auto value = static_cast<unsigned char>(byte);
  return {'\\', 'x', digits[value / 16U], digits[value % 16U]};
}

}  // namespace

bool is_printable(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string escaped(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = bytes.front() == '\\' ? 0 : printable_length(bytes);
    text += length == 0 ? escape_of(bytes.front()) : std::string(bytes.substr(0, length));
    bytes.remove_prefix(length == 0 ? 1 : length);
  }
  return text;
}

bool may_hold_password(std::string_view text) {
  const std::string lower = lower_case(std::string(text));
  const auto has_after = [&](std::string_view first, char second) {
    return lower.find(second, lower.find(first)) != std::string::npos;
  };
  return text.contains("://") || has_after(":", '@') || has_after("password", '=');
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "not a std::exception";
  }
}

}  // namespace crewpool::durable::detail
