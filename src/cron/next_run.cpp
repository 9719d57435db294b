#include "cron/next_run.hpp"

#include <algorithm>

namespace crewpool::cron {
namespace {

using std::chrono::seconds;
using std::chrono::sys_seconds;
using Instants = cctz::time_zone::civil_lookup;

// Far enough inside the range of sys_seconds that nothing below, or in cctz, can overflow.
constexpr seconds reach = std::chrono::years(1'000'000'000);

// The calendar repeats after this long, and a zone's standing rules with it.
constexpr seconds calendar_cycle = std::chrono::years(400);

sys_seconds next_run_once(const Pattern& pattern, cctz::time_zone zone, sys_seconds after) {
  // In the second pass of a repeated stretch, the whole stretch has already had its turn.
  const Instants now = zone.lookup(cctz::convert(after, zone));
  const bool in_second_pass = now.kind == Instants::REPEATED && after >= now.trans;
  const cctz::civil_second latest_shown =
      cctz::convert(in_second_pass ? now.trans - seconds(1) : after, zone);

  const Instants match = zone.lookup(first_match(pattern, latest_shown + 1));
  return match.kind == Instants::SKIPPED ? match.trans : match.pre;
}

std::optional<sys_seconds> next_run_in_real_time(const Pattern& pattern, cctz::time_zone zone,
                                                 sys_seconds after) {
  // The loop needs a bound because a zone can skip every match, year after year.
  for (sys_seconds start = after + seconds(1); start <= after + calendar_cycle;) {
    const cctz::civil_second local_start = cctz::convert(start, zone);
    const cctz::civil_second local_match = first_match(pattern, local_start);
    const Instants now = zone.lookup(local_start);
    const Instants match = zone.lookup(local_match);

    const bool in_first_pass = now.kind == Instants::REPEATED && start < now.trans;
    if (in_first_pass && match.pre >= now.trans) {
      start = now.trans;  // the clocks go back first, and show earlier times again
    } else if (match.kind == Instants::SKIPPED) {
      start = match.trans;
    } else {
      return match.pre >= start ? match.pre : match.post;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<sys_seconds> next_run(const Pattern& pattern, cctz::time_zone zone,
                                    sys_seconds after) {
  if (after > sys_seconds(reach)) return std::nullopt;
  after = std::max(after, sys_seconds(-reach));
  if (pattern.follows_real_time) return next_run_in_real_time(pattern, zone, after);
  return next_run_once(pattern, zone, after);
}

}  // namespace crewpool::cron
