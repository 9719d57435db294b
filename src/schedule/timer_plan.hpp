#pragma once

#include <crewpool/schedule/time.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "schedule/clock.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// When a timer is due, and how long it can wait unsorted in an inbox first.
struct TimerPlan {
  // Each band holds delays four times as long as the one before, from 8 ms up.
  static constexpr std::size_t bands = 8;
  static constexpr unsigned shortest_bits = 23;
  static constexpr Ticks shortest_in(std::size_t band) noexcept {
    return Ticks(std::int64_t{1} << (shortest_bits + 2 * band));
  }

  // Only a delay on the real clock can wait. Other timers often have equal due times, and must then
  // run in the order of scheduling, which inboxes lose. So that equal delays cannot tie either, a
  // thread never starts two of them at the same tick.
  static TimerPlan after(Duration delay, const Clock& clock) noexcept {
    const Ticks span = delay.nanoseconds();
    if (!clock.is_real() || span < shortest_in(0)) return {clock.in(delay)};
    Ticks& start = this_thread.last_delay_start;
    start = std::max(clock.read(ClockKind::steady), start + Ticks(1));
    const auto bits = std::bit_width(static_cast<std::uint64_t>(span.count()) >> shortest_bits);
    return {.time = {ClockKind::steady, plus(start, span)},
            .sort_by = start + span / 2,
            .band = std::min(static_cast<std::size_t>(bits - 1) / 2, bands - 1)};
  }

  bool can_wait() const noexcept { return sort_by != Ticks::min(); }

  Deadline time;
  Ticks sort_by = Ticks::min();
  std::size_t band = 0;
};

}  // namespace crewpool::detail
