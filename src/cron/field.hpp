// The grammar of one field:
//
//   field = item *("," item)
//   item  = ("*" | value | value "-" value) ["/" step]
//
// The day field also takes the items L, L-n, LW and nW; the weekday field dL and d#n. Either may be
// a lone `?`. dialect.hpp has what each dialect adds or lacks.
#pragma once

#include <string_view>

#include "cron/day_set.hpp"
#include "cron/dialect.hpp"
#include "cron/value_set.hpp"
#include "cron/weekdays.hpp"
#include "cron/year_set.hpp"

namespace crewpool::cron {

// Each throws std::invalid_argument, naming the field and the offending text.
ValueSet parse_seconds(std::string_view text, const Dialect& dialect);
ValueSet parse_minutes(std::string_view text, const Dialect& dialect);
ValueSet parse_hours(std::string_view text, const Dialect& dialect);
DaySet parse_days(std::string_view text, const Dialect& dialect);
ValueSet parse_months(std::string_view text, const Dialect& dialect);
Weekdays parse_weekdays(std::string_view text, const Dialect& dialect);
YearSet parse_years(std::string_view text, const Dialect& dialect);

// Whether a valid field has an item `*` or `?`, with no step but 1.
bool has_open_item(std::string_view text);

}  // namespace crewpool::cron
