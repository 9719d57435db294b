#pragma once

// How a scheduler's thread sleeps until a time on the real steady clock.
//
// A wake-up costs far more than anything else that a lone timer needs. So an earlier timer moves
// the end of this sleep, and does not wake the thread for it to sleep again. And the job needs two
// wake-ups, this thread's and a worker's, so this one is asked for early by about what it takes.

#include <crewpool/platform/duration.hpp>

#include <chrono>
#include <optional>

#include "platform/os.hpp"
#include "platform/wait_list.hpp"

namespace crewpool::detail {

// Every call needs the mutex held.
class SteadySleep {
 public:
  explicit SteadySleep(Mutex& mutex) noexcept : mutex_(mutex) {}

  // Releases the mutex meanwhile. To end it early, notify `waiter` and call bring_forward(), and
  // wake `waiter` only if that returns false.
  void until(Instant time, WaitList::Waiter& waiter) noexcept;

  // Has a sleep that is under way end by `time`. False if its thread must be woken instead.
  bool bring_forward(Instant time) noexcept;

  // Its thread will sleep no more.
  void close() noexcept;

 private:
  Instant with_lead(Instant time) const noexcept CREWPOOL_REQUIRES(mutex_);
  void sleep(Instant time, WaitList::Waiter& waiter) noexcept CREWPOOL_REQUIRES(mutex_);

  Mutex& mutex_;
  std::optional<os::AlarmClock> alarm_ CREWPOOL_GUARDED_BY(mutex_);
  bool is_on_alarm_ CREWPOOL_GUARDED_BY(mutex_) = false;
  Instant end_ CREWPOOL_GUARDED_BY(mutex_);
  Instant wake_at_ CREWPOOL_GUARDED_BY(mutex_);
  std::chrono::nanoseconds oversleep_ CREWPOOL_GUARDED_BY(mutex_){};  // a running mean
};

}  // namespace crewpool::detail
