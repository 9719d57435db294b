// The form of an expression: which dialect it is in, and which word is which field.
#pragma once

#include <crewpool/cron.hpp>

#include <string>
#include <string_view>

#include "cron/expression.hpp"

namespace crewpool::cron {

struct Form {
  CronDialect dialect;  // never automatic
  std::string text;     // with single blanks
  Fields fields;        // views of the caller's text
};

// Takes trimmed text with no zone prefix. Throws std::invalid_argument if its form does not fit
// the named dialect or, for `automatic`, if it fits none or has two meanings.
Form read_form(std::string_view text, CronDialect named);

}  // namespace crewpool::cron
