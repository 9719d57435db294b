// Expressions that start with `@`.
#pragma once

#include <string_view>

namespace crewpool::cron {

// The macro's six fields, in Spring's dialect. Throws std::invalid_argument if it is unknown.
std::string_view expand_macro(std::string_view text);

}  // namespace crewpool::cron
