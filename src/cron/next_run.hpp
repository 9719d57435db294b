// Turns matching local times into instants, which is hard only where the clocks change.
//
// A job that follows real time runs whenever the local clock shows a match: never in a skipped
// stretch, and in both passes of a repeated one. Any other job runs once per match: at the end of
// a skipped stretch, and in the first pass of a repeated one.
//
// Both searches ask the zone only about single times. Walking its transitions instead would cost a
// step for each.
#pragma once

#include <chrono>
#include <optional>

#include "cron/offsets.hpp"
#include "cron/pattern.hpp"

namespace crewpool::cron {

// The first run strictly after `after`, which may have any value. Requires can_match(pattern).
std::optional<std::chrono::sys_seconds> next_run(const Pattern& pattern, const Offsets& zone,
                                                 std::chrono::sys_seconds after);

}  // namespace crewpool::cron
