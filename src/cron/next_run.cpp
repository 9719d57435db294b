#include "cron/next_run.hpp"

#include <algorithm>

namespace crewpool::cron {
namespace {

using namespace std::chrono;
using enum Instants::Kind;

// Far enough inside the range of sys_seconds that nothing below can overflow.
constexpr seconds reach = years(1'000'000'000);

// Before the earliest year of a year field in every zone.
constexpr sys_seconds before_all_years = sys_days(year(YearSet::earliest - 1) / December / 1);

// The calendar repeats after this long, and a zone's standing rules with it.
constexpr seconds calendar_cycle = years(400);

// std::chrono::year ends at 32767, so a search from further out is moved by whole cycles. It still
// stays well clear of the centuries in which zones change their rules.
seconds cycles_beyond_calendar(sys_seconds time) {
  constexpr seconds bound = years(10'000);
  const seconds since_epoch = time.time_since_epoch();
  const seconds excess = since_epoch - std::clamp(since_epoch, -bound, bound);
  return excess - excess % calendar_cycle;
}

std::optional<sys_seconds> next_run_once(const Pattern& pattern, const Offsets& zone,
                                         sys_seconds after) {
  // In the second pass of a repeated stretch, the whole stretch has already had its turn.
  local_seconds latest_shown = zone.to_local(after);
  const Instants now = zone.instants_of(latest_shown);
  if (now.kind == repeated && after >= now.change) latest_shown = zone.to_local(now.change - 1s);
  return first_match(pattern, latest_shown + 1s).transform([&](local_seconds match) {
    return zone.instants_of(match).first;
  });
}

std::optional<sys_seconds> next_run_in_real_time(const Pattern& pattern, const Offsets& zone,
                                                 sys_seconds after) {
  // The loop needs a bound because a zone can skip every match, year after year.
  for (sys_seconds start = after + 1s; start <= after + calendar_cycle;) {
    const local_seconds local_start = zone.to_local(start);
    const Instants now = zone.instants_of(local_start);
    const std::optional<Instants> match =
        first_match(pattern, local_start).transform([&](local_seconds time) {
          return zone.instants_of(time);
        });

    const bool in_first_pass = now.kind == repeated && start < now.change;
    if (in_first_pass && (!match || match->first >= now.change)) {
      start = now.change;  // the clocks go back first, and show earlier times again
    } else if (!match) {
      break;
    } else if (match->kind == skipped) {
      start = match->change;
    } else {
      return match->first >= start ? match->first : match->last;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<sys_seconds> next_run(const Pattern& pattern, const Offsets& zone,
                                    sys_seconds after) {
  if (after > sys_seconds(reach)) return std::nullopt;
  // Years do not repeat with the calendar, so a search for them must not start cycles away.
  after = std::max(after, pattern.years ? before_all_years : sys_seconds(-reach));
  const seconds moved = cycles_beyond_calendar(after);
  const std::optional<sys_seconds> run = pattern.follows_real_time
                                             ? next_run_in_real_time(pattern, zone, after - moved)
                                             : next_run_once(pattern, zone, after - moved);
  return run.transform([=](sys_seconds time) { return time + moved; });
}

}  // namespace crewpool::cron
