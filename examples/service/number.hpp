#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace service {

/// The number from 0 to `most` that all of `text` spells, if any. Thread-safe; never throws.
inline std::optional<int> number_up_to(int most, std::string_view text) {
  int number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc() || end != last || number < 0 || number > most) return std::nullopt;
  return number;
}

}  // namespace service
