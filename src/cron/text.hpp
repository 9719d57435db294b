// Text helpers for expressions and zone names. All are ASCII-only, so no locale can change them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crewpool::cron {

// Throws std::invalid_argument: `crewpool: invalid cron <subject> "<text>": <reason>`.
[[noreturn]] void refuse(std::string_view subject, std::string_view text, std::string_view reason);

// The caller's text without surrounding blanks and line ends. Refuses more than 1,024 bytes.
std::string_view checked_input(std::string_view subject, std::string_view text);

// `text` in double quotes and printable ASCII, so that a look-alike such as a no-break space shows.
std::string in_quotes(std::string_view text);

// The pieces between any of `separators`, empty ones included.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

bool equal_ignoring_case(std::string_view a, std::string_view b);

}  // namespace crewpool::cron
