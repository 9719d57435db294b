#include "cron/pattern.hpp"

#include <optional>

namespace crewpool::cron {
namespace {

using namespace std::chrono;

struct TimeOfDay {
  int hour;
  int minute;
  int second;
};

int number_of(auto day_or_month) { return static_cast<int>(static_cast<unsigned>(day_or_month)); }

int length_of(year_month month) { return number_of((month / last).day()); }

// Ends with the last allowed year, or else within 40 years: by then every month has taken each of
// its shapes.
std::optional<local_days> first_day_from(const Pattern& pattern, year_month_day start) {
  int from_day = number_of(start.day());
  for (year_month month = start.year() / start.month();; month += months(1), from_day = 1) {
    if (!pattern.months.contains(number_of(month.month()))) continue;
    if (pattern.years && !pattern.years->contains(static_cast<int>(month.year()))) {
      if (month.year() > year(YearSet::latest)) return std::nullopt;
      month = month.year() / December;
      continue;
    }
    const local_days first(month / 1);
    const MonthShape shape{length_of(month), static_cast<int>(weekday(first).c_encoding())};
    if (const auto found = pattern.days.in(shape).first_from(from_day)) {
      return first + days(*found - 1);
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

local_seconds combine(local_days date, TimeOfDay time) {
  return date + hours(time.hour) + minutes(time.minute) + seconds(time.second);
}

}  // namespace

bool can_match(const Pattern& pattern) {
  for (const year common_then_leap_year : {2023y, 2024y}) {
    for (int month = 1; month <= 12; ++month) {
      const int length = length_of(common_then_leap_year / month);
      if (pattern.months.contains(month) && pattern.days.occurs_in_length(length)) return true;
    }
  }
  return false;
}

std::optional<local_seconds> first_match(const Pattern& pattern, local_seconds start) {
  const local_days today = floor<days>(start);
  std::optional<local_days> date = first_day_from(pattern, year_month_day(today));
  if (date == today) {
    const auto second = static_cast<int>((start - today).count());
    const auto time = first_time_from(pattern, {second / 3600, second / 60 % 60, second % 60});
    if (time) return combine(today, *time);
    date = first_day_from(pattern, year_month_day(today + days(1)));
  }
  if (!date) return std::nullopt;
  return combine(*date, {pattern.hours.first(), pattern.minutes.first(), pattern.seconds.first()});
}

}  // namespace crewpool::cron
