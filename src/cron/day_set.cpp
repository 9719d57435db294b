#include "cron/day_set.hpp"

namespace crewpool::cron {
namespace {

constexpr int sunday = 0;
constexpr int saturday = 6;

int weekday_of(MonthShape month, int day) { return (month.first_weekday + day - 1) % 7; }

bool falls_on(MonthShape month, int day, int weekday) { return weekday_of(month, day) == weekday; }

// The Monday to Friday nearest to `day` that lies in the same month.
int workday_near(MonthShape month, int day) {
  if (falls_on(month, day, saturday)) return day == 1 ? day + 2 : day - 1;
  if (falls_on(month, day, sunday)) return day == month.length ? day - 2 : day + 1;
  return day;
}

}  // namespace

template <class Rule>
DaySet DaySet::where(Rule selects) {
  DaySet result;
  for (int length = shortest_month; length <= longest_month; ++length) {
    for (int first_weekday = sunday; first_weekday <= saturday; ++first_weekday) {
      const MonthShape month{length, first_weekday};
      for (int day = 1; day <= length; ++day) {
        if (selects(month, day)) result.days_[index_of(month)].insert(day);
      }
    }
  }
  return result;
}

DaySet DaySet::on_days(ValueSet days) {
  return where([=](MonthShape, int day) { return days.contains(day); });
}

DaySet DaySet::before_last_day(int days_earlier) {
  return where([=](MonthShape month, int day) { return day == month.length - days_earlier; });
}

DaySet DaySet::nearest_workday(int target) {
  return where([=](MonthShape month, int day) {
    return target <= month.length && day == workday_near(month, target);
  });
}

DaySet DaySet::workday_before_last_day(int days_earlier) {
  return where([=](MonthShape month, int day) {
    const int target = month.length - days_earlier;
    return target >= 1 && day == workday_near(month, target);
  });
}

DaySet DaySet::on_weekdays(ValueSet weekdays) {
  return where(
      [=](MonthShape month, int day) { return weekdays.contains(weekday_of(month, day)); });
}

DaySet DaySet::nth_weekday(int weekday, int n) {
  return where([=](MonthShape month, int day) {
    return falls_on(month, day, weekday) && (day - 1) / 7 == n - 1;
  });
}

DaySet DaySet::last_weekday(int weekday) {
  return where([=](MonthShape month, int day) {
    return falls_on(month, day, weekday) && day + 7 > month.length;
  });
}

bool DaySet::occurs_in_length(int length) const {
  for (int first_weekday = sunday; first_weekday <= saturday; ++first_weekday) {
    if (!in({length, first_weekday}).empty()) return true;
  }
  return false;
}

void DaySet::operator|=(const DaySet& other) {
  for (std::size_t shape = 0; shape < shape_count; ++shape) days_[shape] |= other.days_[shape];
}

void DaySet::operator&=(const DaySet& other) {
  for (std::size_t shape = 0; shape < shape_count; ++shape) days_[shape] &= other.days_[shape];
}

}  // namespace crewpool::cron
