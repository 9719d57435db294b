// How the dialects differ, as data. The parsers ask for a trait and never for a dialect's name.
#pragma once

#include <crewpool/cron.hpp>

#include <cstddef>
#include <string_view>

namespace crewpool::cron {

// The numbers of the weekdays, which also say where `*/2` starts and `1/2` ends.
enum class Week {
  monday_1_to_sunday_7,  // 0 is Sunday too
  sunday_0_to_sunday_7,
  sunday_0_to_saturday_6,
  sunday_1_to_saturday_7,
};

// How the day field and the weekday field combine.
enum class DayFields {
  both,
  either_unless_a_star_leads,  // both must match if one starts with `*`, as `*/2` does
  either_unless_one_is_open,   // both must match if one has a `*` with no step
  only_one,                    // the other must be `?`
};

struct Dialect {
  std::string_view name;
  std::string_view layout;  // the names of the fields, for messages
  std::size_t min_fields;
  std::size_t max_fields;
  Week week;
  DayFields day_fields;
  bool has_second = false;
  bool has_macros = true;
  bool has_day_rules = true;           // L, W and #
  bool has_quartz_items = false;       // ranges that wrap, /n, L-nW, and L as a weekday
  bool question_mark_is_star = false;  // in every field, and in lists and steps
};

// Throws std::invalid_argument for `automatic`, and for a value that is no enumerator.
const Dialect& traits_of(CronDialect dialect);

}  // namespace crewpool::cron
