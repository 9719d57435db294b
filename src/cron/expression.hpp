// The meaning of an expression's fields, with the rules that span two of them.
#pragma once

#include <string_view>

#include "cron/dialect.hpp"
#include "cron/pattern.hpp"

namespace crewpool::cron {

// The second is "0" and the year is "*" where the text has none.
struct Fields {
  const Dialect* dialect;
  std::string_view second, minute, hour, day, month, weekday, year;
};

// Throws std::invalid_argument, naming the first invalid field and the offending text.
Pattern parse_fields(const Fields& fields);

}  // namespace crewpool::cron
