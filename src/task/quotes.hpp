#pragma once

// Text from outside, made safe for one line of a log.

#include <string>
#include <string_view>

namespace crewpool::detail {

// As in "\xff".
inline std::string spelled_out(char letter) {
  constexpr std::string_view hex = "0123456789abcdef";
  const auto byte = static_cast<unsigned char>(letter);
  return {'\\', 'x', hex[byte / 16U], hex[byte % 16U]};
}

// `text` in double quotes, with quotes, backslashes and control characters escaped.
[[gnu::noinline]] inline std::string in_quotes(std::string_view text) {
  std::string out = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') {
      out += {'\\', letter};
    } else if (letter == '\n') {
      out += "\\n";
    } else if (byte < 0x20 || byte == 0x7F) {
      out += spelled_out(letter);
    } else {
      out += letter;
    }
  }
  return out + '"';
}

}  // namespace crewpool::detail
