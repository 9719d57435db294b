#include "cron/expression.hpp"

#include <format>

#include "cron/field.hpp"
#include "cron/text.hpp"

namespace crewpool::cron {
namespace {

// The cron daemon looks only at the first character, so `*/2` is a wildcard and `1-31` is not.
// In a valid field, `?` and `/` can lead only where they stand for `*` and `*/`.
bool has_wildcard(std::string_view field, std::string_view other_field) {
  return field.find_first_of("*?/") == 0 || other_field.find_first_of("*?/") == 0;
}

bool either_day_field_suffices(const Fields& fields) {
  const Dialect& dialect = *fields.dialect;
  if (dialect.day_fields == DayFields::either_unless_a_star_leads) {
    return !has_wildcard(fields.day, fields.weekday);
  }
  return dialect.day_fields == DayFields::either_unless_one_is_open && !has_open_item(fields.day) &&
         !has_open_item(fields.weekday);
}

void require_one_day_rule(const Fields& fields) {
  const std::string_view name = fields.dialect->name;
  if ((fields.day == "?") == (fields.weekday == "?")) {
    refuse("day and weekday fields", std::format("{} {}", fields.day, fields.weekday),
           std::format("{} needs \"?\" in exactly one of them", name));
  }
  if (fields.weekday.contains(',') &&
      fields.weekday.find_first_of("#Ll") != std::string_view::npos) {
    refuse("weekday field", fields.weekday, std::format("{} allows no list with # or L", name));
  }
}

}  // namespace

Pattern parse_fields(const Fields& fields) {
  const Dialect& dialect = *fields.dialect;
  Pattern pattern{.seconds = parse_seconds(fields.second, dialect),
                  .minutes = parse_minutes(fields.minute, dialect),
                  .hours = parse_hours(fields.hour, dialect),
                  .days = parse_days(fields.day, dialect),
                  .months = parse_months(fields.month, dialect),
                  .follows_real_time = has_wildcard(fields.minute, fields.hour)};
  const DaySet weekdays = parse_weekdays(fields.weekday, dialect).days();
  if (fields.year != "*") pattern.years = parse_years(fields.year, dialect);

  if (dialect.day_fields == DayFields::only_one) require_one_day_rule(fields);
  if (either_day_field_suffices(fields)) {
    pattern.days |= weekdays;
  } else {
    pattern.days &= weekdays;
  }
  return pattern;
}

}  // namespace crewpool::cron
