// The names that a field may give in place of numbers.
#pragma once

#include <array>
#include <string_view>

namespace crewpool::cron {

inline constexpr std::array<std::string_view, 12> month_names{
    "JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"};

// Sunday stands at both ends, so that a week can start with either it or Monday.
inline constexpr std::array<std::string_view, 8> weekday_names{"SUN", "MON", "TUE", "WED",
                                                               "THU", "FRI", "SAT", "SUN"};

}  // namespace crewpool::cron
