#pragma once

// Decides when to dispatch. On the real clock a thread sleeps until something is due. Under a
// ManualClock, the thread that moves the clock dispatches what comes due.
//
// One thread cannot sleep on two clocks. So the first wall-clock job starts a second thread, which
// sleeps on that clock, where the kernel follows its steps, and only wakes the first.

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "schedule/dispatcher.hpp"
#include "schedule/scheduler_drain.hpp"

namespace crewpool::detail {

// Every call needs the mutex held.
class Timekeeper {
 public:
  Timekeeper(Mutex& mutex, const Clock& clock, const PoolClient& pool, const SchedulerState& state,
             TimerQueue& queue, Alarms& alarms, WaitList& watchers, Dispatcher& dispatcher,
             SchedulerDrain& drain) noexcept
      : mutex_(mutex),
        clock_(clock),
        pool_(pool),
        state_(state),
        queue_(queue),
        alarms_(alarms),
        watchers_(watchers),
        dispatcher_(dispatcher),
        drain_(drain) {}

  bool lacks_thread(ClockKind kind) const noexcept;
  // `body` keeps the timekeeper alive. Throws std::system_error.
  void start_thread(ClockKind kind, const std::string& name, std::function<void()> body);
  // For whoever will join it. Null if it has none, or that has been taken.
  std::unique_ptr<os::Thread> take_thread(ClockKind kind) noexcept;

  // ---- These release the mutex meanwhile ----

  // The steady clock's thread calls these in turn.
  void run_until_ended();
  void run_until_no_timeout_is_left();
  // The wall clock's thread. Returns once the scheduler is tidying, and its alarm has been woken.
  void watch_wall_clock();
  // For the thread that has moved a ManualClock. Starts what is due, and may wait for it to end.
  // True if there was anything to do.
  bool run_due_jobs(ClockFollower::Wait wait);

 private:
  template <class IsDone>
  void run_until(IsDone is_done) CREWPOOL_REQUIRES(mutex_);
  void sleep(std::size_t just_fired, Instant at_most) CREWPOOL_REQUIRES(mutex_);
  bool is_idle() const noexcept CREWPOOL_REQUIRES(mutex_);
  bool is_any_overdue() noexcept CREWPOOL_REQUIRES(mutex_);

  Mutex& mutex_;
  const Clock& clock_;
  const PoolClient& pool_;
  const SchedulerState& state_ CREWPOOL_GUARDED_BY(mutex_);
  TimerQueue& queue_ CREWPOOL_GUARDED_BY(mutex_);
  Alarms& alarms_ CREWPOOL_GUARDED_BY(mutex_);
  WaitList& watchers_ CREWPOOL_GUARDED_BY(mutex_);
  Dispatcher& dispatcher_ CREWPOOL_GUARDED_BY(mutex_);
  SchedulerDrain& drain_ CREWPOOL_GUARDED_BY(mutex_);

  std::array<std::unique_ptr<os::Thread>, 2> threads_ CREWPOOL_GUARDED_BY(mutex_);  // by clock
};

}  // namespace crewpool::detail
