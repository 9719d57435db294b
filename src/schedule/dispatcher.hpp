#pragma once

// Takes the due timers from the queue. It runs those that need no worker, and offers the jobs to
// the pool. It never runs a job and never waits inside the pool: a job that finds no room stays
// ready.
//
// Any thread may dispatch, but only one at a time, so that jobs reach the pool in order.

#include <cstddef>

#include "platform/wait_list.hpp"
#include "schedule/async_work.hpp"
#include "schedule/pool_client.hpp"
#include "schedule/scheduler_state.hpp"
#include "schedule/timer_queue.hpp"

namespace crewpool::detail {

// Every call needs the mutex held.
class Dispatcher {
 public:
  // `watchers` are woken at the end of each dispatch.
  Dispatcher(Mutex& mutex, const Clock& clock, const PoolClient& pool, const AsyncWork& async_work,
             const SchedulerState& state, TimerQueue& queue, Alarms& alarms,
             WaitList& watchers) noexcept
      : mutex_(mutex),
        clock_(clock),
        pool_(pool),
        async_work_(async_work),
        state_(state),
        queue_(queue),
        alarms_(alarms),
        watchers_(watchers) {}

  // Releases the mutex meanwhile. Returns how many timers it ran or the pool took. Does nothing if
  // a dispatch is under way.
  std::size_t dispatch_due();
  // Waits for another thread's dispatch to end.
  void await_other_thread();
  // The timer's run, for the caller to make. Empty unless it is due and has not started.
  Task take_out_of_turn(Timer& timer) noexcept;

  bool is_dispatching() const noexcept {
    mutex_.assert_held();
    return thread_ != nullptr;
  }
  // Whether the pool last turned a job down for lack of room, rather than of a thread or memory.
  bool found_pool_full() const noexcept {
    mutex_.assert_held();
    return found_pool_full_;
  }

 private:
  std::size_t run_without_worker() CREWPOOL_REQUIRES(mutex_);
  bool offer_to_pool(std::size_t& taken_in_all) CREWPOOL_REQUIRES(mutex_);
  const ShutdownGroup* current_group() noexcept CREWPOOL_EXCLUDES(mutex_);
  Context context_for_hooks(Timer& timer) const noexcept CREWPOOL_REQUIRES(mutex_);

  Mutex& mutex_;
  const Clock& clock_;
  const PoolClient& pool_;
  const AsyncWork& async_work_;
  const SchedulerState& state_ CREWPOOL_GUARDED_BY(mutex_);
  TimerQueue& queue_ CREWPOOL_GUARDED_BY(mutex_);
  Alarms& alarms_ CREWPOOL_GUARDED_BY(mutex_);
  WaitList& watchers_ CREWPOOL_GUARDED_BY(mutex_);

  const ThisThread* thread_ CREWPOOL_GUARDED_BY(mutex_) = nullptr;  // the one that is dispatching
  bool found_pool_full_ CREWPOOL_GUARDED_BY(mutex_) = false;
};

}  // namespace crewpool::detail
