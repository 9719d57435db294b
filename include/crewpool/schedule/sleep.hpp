#pragma once

// Waiting for a time in a coroutine.

#include <crewpool/future/coroutine.hpp>
#include <crewpool/schedule/scheduler.hpp>

#include <coroutine>

namespace crewpool {
namespace detail {

class CREWPOOL_API SleepAwaiter : public Suspension {
 public:
  SleepAwaiter(Scheduler& scheduler, Deadline time) noexcept;
  SleepAwaiter(Timetable& timetable, Deadline time) noexcept
      : timetable_(&timetable), time_(time) {}

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): co_await calls it on an object
  bool await_ready() const noexcept { return false; }
  bool await_suspend(std::coroutine_handle<> frame);
  void await_resume() const;

 private:
  Timetable* timetable_;  // the timer keeps it alive
  Deadline time_;
};

}  // namespace detail

/// `co_await sleep_for(scheduler, delay)` holds no thread. The coroutine goes on on its executor,
/// or if it has none, in the scheduler's pool. It throws Cancelled if the scheduler is shut down
/// first. Thread-safe.
[[nodiscard]] CREWPOOL_API detail::SleepAwaiter sleep_for(Scheduler& scheduler, Duration delay);
/// The same, until a time on either clock.
[[nodiscard]] inline detail::SleepAwaiter sleep_until(Scheduler& scheduler, Deadline time) {
  return {scheduler, time};
}

}  // namespace crewpool
