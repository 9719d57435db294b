#pragma once

#include <crewpool/platform/export.hpp>

#include <chrono>
#include <string>
#include <string_view>

namespace crewpool::detail {

// Valid UTF-8: NUL, and each byte that is no part of a character, is spelled out as in "\xff".
CREWPOOL_API std::string as_utf8(std::string_view bytes);

// A name within a line: in quotes, on that one line, and valid UTF-8.
std::string quoted_name(std::string_view name);

// The same for a task's name, which may be empty.
std::string task_title(std::string_view name);

// Three significant digits and a unit, as in "1.25 ms".
std::string rounded(std::chrono::nanoseconds span);

}  // namespace crewpool::detail
