// A whole expression: macros, the number of fields, and the rules that span two fields.
#pragma once

#include <string_view>

#include "cron/pattern.hpp"

namespace crewpool::cron {

// Throws std::invalid_argument, naming the first invalid field and the offending text.
Pattern parse_expression(std::string_view expression);

}  // namespace crewpool::cron
