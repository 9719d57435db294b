#pragma once

#include <crewpool/future/future.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/schedule/detail/timer.hpp>

#include <chrono>
#include <optional>
#include <string_view>

namespace crewpool {

namespace detail {

CREWPOOL_API std::chrono::nanoseconds time_left(Timer& timer);
CREWPOOL_API std::optional<Deadline> next_due(Timer& timer);
CREWPOOL_API bool move_timer(Timer& timer, Duration delay);
CREWPOOL_API bool move_timer(Timer& timer, Deadline time);
CREWPOOL_API bool run_timer_now(Timer& timer);

}  // namespace detail

/// The handle of a scheduled job. That of a repeating job settles only when the series ends.
/// Dropping it does not cancel the job. The calls added here are thread-safe, and stay safe after
/// the scheduler is gone. They throw std::future_error on a default-constructed or moved-from
/// handle.
template <class T>
class ScheduledFuture : public Future<T> {
 public:
  ScheduledFuture() = default;
  /// @cond INTERNAL
  explicit ScheduledFuture(detail::Timer& adopted) noexcept
      : Future<T>(detail::Ref<detail::FutureState>(&adopted)) {}
  /// @endcond

  /// The time until its next run, or its last one if there is no other. Negative when overdue.
  std::chrono::nanoseconds remaining() const { return detail::time_left(timer()); }
  /// When its next run is due. None during a run, and once it has settled.
  std::optional<Deadline> next_due() const { return detail::next_due(timer()); }

  /// Moves the next run, in constant time; a fixed rate then counts from there. False if it has
  /// settled, or is a one-shot job that has gone to the pool.
  bool reschedule(Duration delay) { return detail::move_timer(timer(), delay); }
  /// The same, to a time on either clock.
  bool reschedule_at(Deadline time) { return detail::move_timer(timer(), time); }
  /// Makes a one-shot job due. A repeating job gets one extra run, after the current one if any.
  /// False as for reschedule().
  bool run_now() { return detail::run_timer_now(timer()); }

  /// Its runs, failures and misses so far.
  JobCounts counts() const { return timer().counts(); }
  /// That of its JobOptions. Lives as long as this handle.
  std::string_view name() const { return timer().name(); }

 private:
  detail::Timer& timer() const { return static_cast<detail::Timer&>(this->state()); }
};

}  // namespace crewpool
