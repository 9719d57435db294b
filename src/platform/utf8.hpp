#pragma once

#include <cstddef>
#include <string_view>

namespace crewpool::detail {

// At most `limit` bytes of `text`, cut between two UTF-8 characters.
constexpr std::string_view shortened(std::string_view text, std::size_t limit) noexcept {
  if (text.size() <= limit) return text;
  const auto splits_a_character = [&] { return limit > 0 && (text[limit] & 0xC0) == 0x80; };
  for (int spared = 0; spared < 3 && splits_a_character(); ++spared) --limit;
  return {text.data(), limit};
}

}  // namespace crewpool::detail
