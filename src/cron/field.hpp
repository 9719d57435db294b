// The grammar of one field:
//
//   field = item *("," item)
//   item  = ("*" | value | value "-" value) ["/" step]
//
// The day field also takes the items L, L-n, LW and nW; the weekday field dL and d#n.
#pragma once

#include <string_view>

#include "cron/day_set.hpp"
#include "cron/value_set.hpp"

namespace crewpool::cron {

// Spring's weeks run from Monday to Sunday, crontab's from Sunday to Saturday.
enum class Dialect { spring, crontab };

// Each throws std::invalid_argument, naming the field and the offending text.
ValueSet parse_seconds(std::string_view text);
ValueSet parse_minutes(std::string_view text);
ValueSet parse_hours(std::string_view text);
DaySet parse_days(std::string_view text);
ValueSet parse_months(std::string_view text);
DaySet parse_weekdays(std::string_view text, Dialect dialect);

}  // namespace crewpool::cron
