#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace demo {

struct Estimate {
  std::size_t bytes = 0;
  std::size_t packed = 0;

  friend Estimate operator+(Estimate a, Estimate b) {
    return {a.bytes + b.bytes, a.packed + b.packed};
  }
};

inline constexpr std::size_t block_size = 65'536;

// The longest earlier text, within the window, that repeats at `position`.
inline std::size_t longest_repeat(std::string_view text, std::size_t position) {
  constexpr std::size_t window = 32'768;
  const std::string_view ahead = text.substr(position, 258);
  std::size_t longest = 0;
  for (std::size_t from = position - std::min(position, window); from < position; ++from) {
    std::size_t length = 0;
    while (length < ahead.size() && text[from + length] == ahead[length]) ++length;
    longest = std::max(longest, length);
  }
  return longest;
}

inline std::string read_start(const std::filesystem::path& path, std::size_t most) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::string text(most, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  text.resize(static_cast<std::size_t>(file.gcount()));
  return text;
}

// How small LZ77 would make a block, at three bytes a repeat.
inline Estimate estimate(std::string_view text) {
  Estimate result{.bytes = text.size()};
  for (std::size_t position = 0; position < text.size();) {
    const std::size_t repeat = longest_repeat(text, position);
    result.packed += repeat > 3 ? 3 : 1;
    position += repeat > 3 ? repeat : 1;
  }
  return result;
}

}  // namespace demo
