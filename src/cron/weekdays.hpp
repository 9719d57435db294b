// What a weekday field selects, apart from any dialect's numbers, so that two readings of one
// field can be compared and shown.
#pragma once

#include <compare>
#include <set>
#include <string>

#include "cron/day_set.hpp"

namespace crewpool::cron {

class Weekdays {
 public:
  // The ordinals besides 1 to 5.
  static constexpr int every = 0;
  static constexpr int last = 6;

  // Sunday is 0 and also 7.
  void insert(int weekday, int ordinal) { items_.insert({ordinal, weekday % 7}); }

  DaySet days() const;
  std::string in_words() const;  // as in "Monday, the last Friday"
  std::string as_field() const;  // as in "MON,FRIL"

  bool operator==(const Weekdays&) const = default;

 private:
  struct Item {
    int ordinal;
    int weekday;

    auto operator<=>(const Item&) const = default;
  };

  std::set<Item> items_;
};

}  // namespace crewpool::cron
