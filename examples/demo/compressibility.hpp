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
};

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

// How small LZ77 would make the first 64 KiB of a file, at three bytes a repeat.
inline Estimate estimate(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::string text(65'536, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  text.resize(static_cast<std::size_t>(file.gcount()));

  Estimate result{.bytes = text.size()};
  for (std::size_t position = 0; position < text.size();) {
    const std::size_t repeat = longest_repeat(text, position);
    result.packed += repeat > 3 ? 3 : 1;
    position += repeat > 3 ? repeat : 1;
  }
  return result;
}

}  // namespace demo
