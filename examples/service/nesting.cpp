#include "nesting.hpp"

#include <algorithm>

namespace service {
namespace {

// The position of the last quote of the string that opens at `start`, or else the end of the text.
std::size_t end_of_string(std::string_view toml, std::size_t start) {
  const char quote = toml[start];
  const auto quotes_at = [&](std::size_t at) {
    const std::string_view most = toml.substr(at, 5);  // two may stand before the closing three
    return std::min(most.find_first_not_of(quote), most.size());
  };
  const std::size_t delimiter = quotes_at(start) >= 3 ? 3 : 1;
  for (std::size_t at = start + delimiter; at < toml.size(); ++at) {
    if (quote == '"' && toml[at] == '\\') {
      ++at;
    } else if (const std::size_t run = quotes_at(at); run >= delimiter) {
      return delimiter == 1 ? at : at + run - 1;
    }
  }
  return toml.size();
}

}  // namespace

std::optional<std::size_t> line_of_excess_nesting(std::string_view toml) {
  std::size_t marks = 0;
  for (std::size_t at = 0; at < toml.size(); ++at) {
    const char c = toml[at];
    if (c == '#') {
      at = std::min(toml.find('\n', at), toml.size());
    } else if (c == '"' || c == '\'') {
      at = end_of_string(toml, at);
    } else if (std::string_view("[{.").contains(c) && ++marks > max_nesting_marks) {
      return 1 + static_cast<std::size_t>(std::ranges::count(toml.substr(0, at), '\n'));
    }
  }
  return std::nullopt;
}

}  // namespace service
