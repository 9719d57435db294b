// The local times that an expression matches. Knows the calendar, and nothing of time zones.
#pragma once

#include <chrono>
#include <optional>

#include "cron/day_set.hpp"
#include "cron/value_set.hpp"
#include "cron/year_set.hpp"

namespace crewpool::cron {

struct Pattern {
  // No ValueSet is empty.
  ValueSet seconds;
  ValueSet minutes;
  ValueSet hours;
  DaySet days;
  ValueSet months;
  std::optional<YearSet> years{};  // absent for every year
  // What a change of the clocks does to the job: see next_run.hpp.
  bool follows_real_time = false;
};

// False if the pattern asks only for dates that do not exist, such as 30 February.
bool can_match(const Pattern& pattern);

// The earliest match that is not before `start`, or nothing if the years have run out. Requires
// can_match(pattern), and a `start` at least 40 years inside the range of std::chrono::year.
std::optional<std::chrono::local_seconds> first_match(const Pattern& pattern,
                                                      std::chrono::local_seconds start);

}  // namespace crewpool::cron
