#pragma once

#include <crewpool/platform/duration.hpp>

#include <chrono>
#include <concepts>
#include <optional>

namespace crewpool {

/// A std::chrono::steady_clock time point, in nanoseconds.
using SteadyTime = detail::Instant;
/// A std::chrono::system_clock time point, in nanoseconds.
using WallTime = detail::WallInstant;

namespace detail {

enum class ClockKind : unsigned char { steady, wall };

// By its member, since libc++ declares zoned_time only under -fexperimental-library.
template <class T>
concept ZonedTime = requires(const T& time) {
  { time.get_sys_time() } -> std::same_as<std::chrono::sys_time<typename T::duration>>;
};

// A std::chrono duration that counts months or years, which stand for their average length.
template <class T>
concept CalendarSpan =
    T::period::den == 1 && T::period::num % std::chrono::months::period::num == 0;

}  // namespace detail

/// A point on the steady clock or on the wall clock. Any time point of either converts to it,
/// saturating at about 292 years from the clock's epoch. A plain value. NaN throws
/// std::invalid_argument.
struct Deadline {
  /// A point that steps of the wall clock do not move.
  template <class Span>
  constexpr Deadline(std::chrono::time_point<std::chrono::steady_clock, Span> time)
      : Deadline(detail::ClockKind::steady, time.time_since_epoch()) {}
  /// A point that follows steps of the wall clock.
  template <class Span>
  constexpr Deadline(std::chrono::sys_time<Span> time)
      : Deadline(detail::ClockKind::wall, time.time_since_epoch()) {}
  /// The instant of a std::chrono::zoned_time, on the wall clock.
  template <detail::ZonedTime T>
  constexpr Deadline(const T& time) : Deadline(time.get_sys_time()) {}
  /// @cond INTERNAL
  constexpr Deadline(detail::ClockKind on, Duration since_epoch)
      : clock(on), ticks(since_epoch.nanoseconds()) {}
  /// @endcond

  /// The time, if it is on the steady clock.
  constexpr std::optional<SteadyTime> steady() const noexcept {
    return clock == detail::ClockKind::steady ? std::optional(SteadyTime(ticks)) : std::nullopt;
  }
  /// The time, if it is on the wall clock.
  constexpr std::optional<WallTime> wall() const noexcept {
    return clock == detail::ClockKind::wall ? std::optional(WallTime(ticks)) : std::nullopt;
  }

  /// Equal if both clock and time are.
  friend constexpr bool operator==(Deadline, Deadline) = default;

  /// @cond INTERNAL
  detail::ClockKind clock;
  detail::Ticks ticks;
  /// @endcond
};

}  // namespace crewpool
