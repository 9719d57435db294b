#include "cron/ambiguity.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <stdexcept>

#include "cron/dialect.hpp"
#include "cron/field.hpp"
#include "cron/text.hpp"
#include "cron/weekdays.hpp"

namespace crewpool::cron {
namespace {

// A step from `*` depends on the numbering as much as a number does.
bool has_numbered_item(std::string_view weekday_field) {
  return std::ranges::any_of(split(weekday_field, ","), [](std::string_view item) {
    return item.find_first_of("*0123456789") == 0;
  });
}

std::optional<Weekdays> quartz_reading(std::string_view weekday_field) {
  try {
    return parse_weekdays(weekday_field, traits_of(CronDialect::quartz));
  } catch (const std::invalid_argument&) {
    return std::nullopt;  // as for 0, which only Spring has
  }
}

}  // namespace

void refuse_if_ambiguous(const Fields& fields) {
  // AWS has no second, so its two day fields stand where Spring's hour and month do.
  if (fields.hour == "?" || fields.month == "?") {
    refuse(fields.hour == "?" ? "hour field" : "month field", "?",
           "only the day or the weekday may be \"?\"; if these are AWS's fields, put cron(...) "
           "around them or pass CronDialect::aws");
  }
  if (fields.day != "?" || !has_numbered_item(fields.weekday)) return;
  const Weekdays spring = parse_weekdays(fields.weekday, *fields.dialect);
  const std::optional<Weekdays> quartz = quartz_reading(fields.weekday);
  if (!quartz || *quartz == spring) return;
  refuse("weekday field", fields.weekday,
         std::format("Spring reads it as {}, and Quartz as {}; write {} or {}, or pass "
                     "CronDialect::spring or CronDialect::quartz",
                     spring.in_words(), quartz->in_words(), spring.as_field(), quartz->as_field()));
}

}  // namespace crewpool::cron
