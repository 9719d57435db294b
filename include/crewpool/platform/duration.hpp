#pragma once

#include <crewpool/platform/export.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ratio>
#include <type_traits>
#include <utility>

namespace crewpool {

namespace detail {
template <class T>
concept Number = std::is_arithmetic_v<T>;
}

/// A span of time. Any std::chrono duration converts to it, rounding up to whole nanoseconds and
/// saturating at about 292 years, which means "never". NaN throws std::invalid_argument. A plain
/// value.
class Duration {
 public:
  /// Implicit, so that `5s` serves wherever a Duration does.
  template <class Rep, class Period>
  constexpr Duration(std::chrono::duration<Rep, Period> span) : span_(saturate(span)) {}
  /// @cond MISUSE
  template <detail::Number N>
  Duration(N) = delete;  // a duration needs a unit, as in 5s or std::chrono::milliseconds(5)
  /// @endcond

  /// No time. As a timeout, it only polls.
  static constexpr Duration zero() { return Nanos::zero(); }
  /// The longest span. As a timeout or a delay, it never ends.
  static constexpr Duration never() { return Nanos::max(); }

  /// The span, as a std::chrono duration.
  constexpr std::chrono::nanoseconds nanoseconds() const noexcept { return span_; }

  /// Compares the spans.
  friend constexpr bool operator==(Duration, Duration) = default;
  /// Orders the spans.
  friend constexpr auto operator<=>(Duration a, Duration b) {
    return a.span_.count() <=> b.span_.count();
  }

 private:
  using Nanos = std::chrono::nanoseconds;

  [[noreturn]] CREWPOOL_API static void throw_not_a_number();

  template <class Rep, class Period>
  static constexpr Nanos saturate(std::chrono::duration<Rep, Period> span) {
    using Scale = std::ratio_divide<Period, std::nano>;
    constexpr std::int64_t most = Nanos::max().count();
    if constexpr (std::is_integral_v<Rep> && Scale::den == 1) {
      if (std::cmp_greater(+span.count(), most / Scale::num)) return Nanos::max();
      if (std::cmp_less(+span.count(), -most / Scale::num)) return -Nanos::max();
      return Nanos(static_cast<std::int64_t>(span.count()) * Scale::num);
    } else {
      const long double exact = static_cast<long double>(span.count()) * Scale::num / Scale::den;
      constexpr auto limit = static_cast<long double>(most);
      if (exact >= limit) return Nanos::max();
      if (exact <= -limit) return -Nanos::max();
      if (!(exact < limit)) throw_not_a_number();
      const auto whole = static_cast<std::int64_t>(exact);
      return Nanos(static_cast<long double>(whole) < exact ? whole + 1 : whole);
    }
  }

  Nanos span_;
};

namespace detail {

using Instant = std::chrono::time_point<std::chrono::steady_clock, std::chrono::nanoseconds>;
inline constexpr Instant never = Instant::max();
inline constexpr Instant long_ago = Instant::min();

using WallInstant = std::chrono::sys_time<std::chrono::nanoseconds>;

CREWPOOL_API Instant now() noexcept;
CREWPOOL_API WallInstant wall_now() noexcept;

// A time on either clock, as the span since its epoch.
using Ticks = std::chrono::nanoseconds;

// All three saturate, and the largest time stays "never".
constexpr Ticks plus(Ticks time, Ticks span) noexcept {
  if (span == Ticks::max()) return span;
  return span >= Ticks::zero() ? std::min(time, Ticks::max() - span) + span
                               : std::max(time, Ticks::min() - span) + span;
}
constexpr Ticks minus(Ticks time, Ticks other) noexcept {
  return plus(time, -std::max(other, -Ticks::max()));
}
// A negative span counts as zero.
constexpr Instant later_by(Instant from, Duration span) noexcept {
  return Instant(plus(from.time_since_epoch(), std::max(span.nanoseconds(), Ticks::zero())));
}

// The deadline of a timeout that starts now. One that is not positive only polls.
inline Instant deadline_in(Duration timeout) noexcept {
  return timeout <= Duration::zero() ? long_ago : later_by(now(), timeout);
}

}  // namespace detail
}  // namespace crewpool
