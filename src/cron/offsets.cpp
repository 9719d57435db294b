#include "cron/offsets.hpp"

#include <algorithm>
#include <stdexcept>

namespace crewpool::cron {
namespace {

using namespace std::chrono;

// No zone changes its offset before this.
constexpr sys_days table_start = 1800y / January / 1;

// The last rule for a single year is for 2087. After that, a year's changes depend only on its
// length and its first weekday, and these 28 years have every such shape.
constexpr year first_model = 2101y;
constexpr year last_model = 2128y;
constexpr sys_days models_end = (last_model + years(1)) / January / 1;
constexpr sys_days table_end = models_end + weeks(1);  // a local year can end after UTC's

// How far to go back from `time` for the same date and weekday within the table.
days distance_to_table(sys_seconds time) {
  if (time < models_end) return days(0);
  const year actual = year_month_day(floor<days>(time)).year();
  for (year model = first_model;; ++model) {
    const days distance = sys_days(actual / January / 1) - sys_days(model / January / 1);
    if (model.is_leap() == actual.is_leap() && distance % weeks(1) == days(0)) return distance;
  }
}

local_seconds shown_at(sys_seconds time, seconds offset) {
  return local_seconds(time.time_since_epoch() + offset);
}

}  // namespace

Offsets::Offsets(const time_zone& zone) {
  sys_info period = zone.get_info(table_start);
  while (period.end < table_end) {
    const sys_seconds at = period.end;
    const seconds before = period.offset;
    period = zone.get_info(at);
    if (period.end <= at) throw std::runtime_error("its rules are out of order");
    if (period.offset == before) continue;  // only the abbreviation changed
    changes_.push_back({at, shown_at(at, std::max(before, period.offset)), before, period.offset});
  }
  last_offset_ = period.offset;
}

local_seconds Offsets::to_local(sys_seconds time) const {
  const auto next =
      std::ranges::upper_bound(changes_, time - distance_to_table(time), {}, &Change::at);
  return shown_at(time, next == changes_.end() ? last_offset_ : next->before);
}

Instants Offsets::instants_of(local_seconds time) const {
  using enum Instants::Kind;
  const sys_seconds as_utc(time.time_since_epoch());
  const days distance = distance_to_table(as_utc);
  const auto next = std::ranges::upper_bound(changes_, time - distance, {}, &Change::settled);
  const sys_seconds first = as_utc - (next == changes_.end() ? last_offset_ : next->before);
  if (next == changes_.end()) return {unique, first, first, first};

  const sys_seconds change = next->at + distance;
  const sys_seconds last = as_utc - next->after;
  if (first >= change) return {skipped, change, change, change};
  if (last >= change) return {repeated, first, last, change};
  return {unique, first, first, first};
}

}  // namespace crewpool::cron
