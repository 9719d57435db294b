// Text helpers for expressions and zone names. All are ASCII-only, so no locale can change them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crewpool::cron {

inline constexpr std::string_view expression_subject = "expression";
inline constexpr std::string_view padding = " \t\r\n";

// Throws std::invalid_argument: `crewpool: invalid cron <subject> "<text>": <reason>`.
[[noreturn]] void refuse(std::string_view subject, std::string_view text, std::string_view reason);

// `text` without surrounding padding.
std::string_view trimmed(std::string_view text);

// The caller's text, trimmed. Refuses more than 1,024 bytes.
std::string_view checked_input(std::string_view subject, std::string_view text);

// `text` in double quotes and printable ASCII, so that a look-alike such as a no-break space shows.
std::string in_quotes(std::string_view text);

// The pieces between any of `separators`, empty ones included.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

struct Halves {
  std::string_view before;
  std::optional<std::string_view> after;  // absent if the mark is
};

// The text on each side of the first `mark`.
Halves cut_at(std::string_view text, char mark);

// The value of text that is all digits. It saturates at the largest int.
std::optional<int> whole_number(std::string_view text);

bool equal_ignoring_case(std::string_view a, std::string_view b);

}  // namespace crewpool::cron
