// Which days of a month the two day fields select.
//
// Every day rule, `L`, `W` and `#` included, depends only on a month's length and on the weekday it
// starts with. There are 28 such shapes, so each rule is tabulated once, at parse time, and the
// search pays one lookup per month. Keeping the rules and testing them day by day would make rare
// dates slow to find and impossible ones slow to rule out.
#pragma once

#include <array>
#include <cstddef>

#include "cron/value_set.hpp"

namespace crewpool::cron {

// Weekdays count from Sunday, which is 0.
struct MonthShape {
  int length;
  int first_weekday;
};

class DaySet {
 public:
  static DaySet on_days(ValueSet days);
  static DaySet before_last_day(int days_earlier);          // L, L-n
  static DaySet nearest_workday(int target);                // nW
  static DaySet workday_before_last_day(int days_earlier);  // LW, L-nW

  static DaySet on_weekdays(ValueSet weekdays);
  static DaySet nth_weekday(int weekday, int n);  // d#n
  static DaySet last_weekday(int weekday);        // dL

  ValueSet in(MonthShape month) const { return days_[index_of(month)]; }

  // Whether any month of this length has a selected day.
  bool occurs_in_length(int length) const;

  void operator|=(const DaySet& other);
  void operator&=(const DaySet& other);

 private:
  static constexpr int shortest_month = 28;
  static constexpr int longest_month = 31;
  static constexpr std::size_t shape_count = 28;

  static std::size_t index_of(MonthShape month) {
    const int index = (month.length - shortest_month) * 7 + month.first_weekday;
    return static_cast<std::size_t>(index);
  }

  template <class Rule>
  static DaySet where(Rule selects);

  std::array<ValueSet, shape_count> days_;
};

}  // namespace crewpool::cron
