#pragma once

#include <crewpool/platform/duration.hpp>

#include <chrono>
#include <concepts>

namespace crewpool {

using SteadyTime = detail::Instant;
using WallTime = detail::WallInstant;

namespace detail {

// A time on either clock, as the span since its epoch.
using Ticks = std::chrono::nanoseconds;

enum class ClockKind : unsigned char { steady, wall };

}  // namespace detail

/// A point on the steady clock or on the wall clock. Any time point of either converts to it,
/// saturating at about 292 years from the clock's epoch.
struct Deadline {
  template <class Span>
  constexpr Deadline(std::chrono::time_point<std::chrono::steady_clock, Span> time)
      : Deadline(detail::ClockKind::steady, time.time_since_epoch()) {}
  template <class Span>
  constexpr Deadline(std::chrono::sys_time<Span> time)
      : Deadline(detail::ClockKind::wall, time.time_since_epoch()) {}
  constexpr Deadline(detail::ClockKind on, Duration since_epoch)
      : clock(on), ticks(since_epoch.nanoseconds()) {}

  friend constexpr bool operator==(Deadline, Deadline) = default;

  detail::ClockKind clock;
  detail::Ticks ticks;
};

}  // namespace crewpool
