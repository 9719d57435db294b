#pragma once

// Takes a scheduler from `running` to its end: cancels the jobs that a shutdown ends, decides when
// the rest are over, and wakes those who wait for that.
//
// Timeouts are not ended, and hold nothing up. The timekeeper stays until the last one is gone.

#include <optional>
#include <vector>

#include "platform/wait_list.hpp"
#include "schedule/async_work.hpp"
#include "schedule/pool_client.hpp"
#include "schedule/scheduler_state.hpp"
#include "schedule/timer_queue.hpp"

namespace crewpool::detail {

// Every call needs the mutex held.
class SchedulerDrain {
 public:
  // `watchers` are woken when no timer is active, and at termination.
  SchedulerDrain(Mutex& mutex, const Clock& clock, const PoolClient& pool, AsyncWork& async_work,
                 SchedulerState& state, TimerQueue& queue, Alarms& alarms,
                 WaitList& watchers) noexcept
      : mutex_(mutex),
        clock_(clock),
        pool_(pool),
        async_work_(async_work),
        state_(state),
        queue_(queue),
        alarms_(alarms),
        watchers_(watchers) {}

  // It is shut down, and has no timer left but armed timeouts.
  bool is_drained() const noexcept;
  // Follows each change that may leave no timer active.
  void notify_if_idle() noexcept;
  // In a group, whether an armed timer comes before the cutoff.
  bool is_due_in_budget(const Timer& timer) const noexcept;

  // ---- These release the mutex meanwhile ----

  // Leaves `running`, and cancels the jobs that the state does not keep.
  void shut_down();
  void cancel_what_shutdown_ends();
  // Moves the waiting jobs to `unrun`, with their references, and adds those that have started to
  // `running`. Reserves room for the first in `tasks`. If it throws, it has changed no state.
  void stop(Link& unrun, std::vector<Task>& tasks, std::vector<Ref<FutureState>>& running);
  // For the timekeeper. Sets `ask_again` to when it must call again, and needs it passed back then.
  bool has_ended(Instant& ask_again) noexcept;
  // False if the deadline came first. With none, a worker helps with what the scheduler waits for.
  bool await_termination(Instant deadline);

 private:
  void cancel_all(Link& withdrawn) noexcept CREWPOOL_REQUIRES(mutex_);
  bool terminates_by(Instant deadline) CREWPOOL_REQUIRES(mutex_);
  // Both release the mutex meanwhile.
  bool is_async_work_advancing(Instant& ask_again) CREWPOOL_REQUIRES(mutex_);
  bool help_until_terminated() CREWPOOL_REQUIRES(mutex_);

  Mutex& mutex_;
  const Clock& clock_;
  const PoolClient& pool_;
  AsyncWork& async_work_;
  SchedulerState& state_ CREWPOOL_GUARDED_BY(mutex_);
  TimerQueue& queue_ CREWPOOL_GUARDED_BY(mutex_);
  Alarms& alarms_ CREWPOOL_GUARDED_BY(mutex_);
  WaitList& watchers_ CREWPOOL_GUARDED_BY(mutex_);
};

}  // namespace crewpool::detail
