#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace service {

/// Each `[`, `{` or `.` outside strings and comments can add a level to a TOML document, and
/// nothing else can.
inline constexpr std::size_t max_nesting_marks = 100;

/// The line on which `toml` passes max_nesting_marks, if it does. toml++ recurses once for each
/// part of a dotted key, with no limit, so this check must come before it. Thread-safe.
std::optional<std::size_t> line_of_excess_nesting(std::string_view toml);

}  // namespace service
