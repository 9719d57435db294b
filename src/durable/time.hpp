// The two clocks of durable jobs. Due times go by the database's, in microseconds, which leaves
// room to add any Duration. Waits and a replica's view of its leases go by the steady clock.
#pragma once

#include <crewpool/crewpool.hpp>

#include <algorithm>
#include <chrono>

namespace crewpool::durable::detail {

using Micros = std::chrono::microseconds;
using Time = std::chrono::sys_time<Micros>;
using Steady = std::chrono::steady_clock;

// A negative span counts as zero.
inline Micros micros(Duration span) {
  return std::max(std::chrono::ceil<Micros>(span.nanoseconds()), Micros::zero());
}

// Plain SQL can store times that a WallTime cannot hold.
inline Time within_range(Time time) {
  constexpr Time last = std::chrono::floor<Micros>(WallTime::max());
  return std::clamp(time, Time(-last.time_since_epoch()), last);
}

// "Never" becomes ten years, which no wait overflows on.
inline Steady::time_point deadline_after(Duration span) {
  return Steady::now() + std::min<Micros>(micros(span), std::chrono::years(10));
}

}  // namespace crewpool::durable::detail
