#pragma once

#include <crewpool/schedule/time.hpp>

#include <algorithm>
#include <chrono>

#include "schedule/clock.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// When a timer is due, and how long it can wait in an inbox first.
struct TimerPlan {
  Deadline time;
  Ticks sort_by = Ticks::min();

  // Only a delay on the real clock can wait. Other timers often tie, and ties go in the order of
  // scheduling, which inboxes lose. To rule those out, no thread starts two delays at one tick.
  static TimerPlan after(Duration delay, const Clock& clock) noexcept {
    constexpr std::chrono::milliseconds shortest_wait{10};
    if (!clock.is_real() || delay.nanoseconds() < shortest_wait) return {clock.in(delay)};
    Ticks& start = this_thread.last_delay_start;
    start = std::max(clock.read(ClockKind::steady), start + Ticks(1));
    return {{ClockKind::steady, plus(start, delay.nanoseconds())}, start + delay.nanoseconds() / 2};
  }
};

}  // namespace crewpool::detail
