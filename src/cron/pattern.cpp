#include "cron/pattern.hpp"

#include <optional>

namespace crewpool::cron {
namespace {

struct TimeOfDay {
  int hour;
  int minute;
  int second;
};

MonthShape shape_of(cctz::civil_month month) {
  const cctz::civil_day first_day(month);
  const cctz::civil_day last_day = cctz::civil_day(month + 1) - 1;
  const int days_after_monday = static_cast<int>(cctz::get_weekday(first_day));
  return {last_day.day(), (days_after_monday + 1) % 7};
}

// Ends within 40 years: by then every month has taken each of its shapes.
cctz::civil_day first_day_from(const Pattern& pattern, cctz::civil_day start) {
  int from_day = start.day();
  for (cctz::civil_month month(start);; ++month, from_day = 1) {
    if (!pattern.months.contains(month.month())) continue;
    if (const auto day = pattern.days.in(shape_of(month)).first_from(from_day)) {
      return cctz::civil_day(month.year(), month.month(), *day);
    }
  }
}

std::optional<TimeOfDay> first_time_from(const Pattern& pattern, TimeOfDay start) {
  if (pattern.hours.contains(start.hour)) {
    if (pattern.minutes.contains(start.minute)) {
      if (const auto second = pattern.seconds.first_from(start.second)) {
        return TimeOfDay{start.hour, start.minute, *second};
      }
    }
    if (const auto minute = pattern.minutes.first_from(start.minute + 1)) {
      return TimeOfDay{start.hour, *minute, pattern.seconds.first()};
    }
  }
  if (const auto hour = pattern.hours.first_from(start.hour + 1)) {
    return TimeOfDay{*hour, pattern.minutes.first(), pattern.seconds.first()};
  }
  return std::nullopt;
}

cctz::civil_second combine(cctz::civil_day day, TimeOfDay time) {
  return cctz::civil_second(day.year(), day.month(), day.day(), time.hour, time.minute,
                            time.second);
}

}  // namespace

bool can_match(const Pattern& pattern) {
  for (const cctz::year_t common_then_leap_year : {2023, 2024}) {
    for (int month = 1; month <= 12; ++month) {
      const int length = shape_of(cctz::civil_month(common_then_leap_year, month)).length;
      if (pattern.months.contains(month) && pattern.days.occurs_in_length(length)) return true;
    }
  }
  return false;
}

cctz::civil_second first_match(const Pattern& pattern, cctz::civil_second start) {
  const cctz::civil_day today(start);
  cctz::civil_day day = first_day_from(pattern, today);
  if (day == today) {
    const auto time = first_time_from(pattern, {start.hour(), start.minute(), start.second()});
    if (time) return combine(today, *time);
    day = first_day_from(pattern, today + 1);
  }
  return combine(day, {pattern.hours.first(), pattern.minutes.first(), pattern.seconds.first()});
}

}  // namespace crewpool::cron
