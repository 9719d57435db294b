#pragma once

// Lends a pool's idle workers to fork-join. It owns the team, and its unanswered calls for a thief.
//
// A call stays pending until an unlock finds a sleeper to wake for it, so a worker steals only when
// the queue has nothing for it. While it has a piece it counts as busy, like any other.

#include <cstddef>
#include <memory>

#include "pool/fork_join/team.hpp"
#include "pool/limits.hpp"
#include "pool/pool_mutex.hpp"
#include "pool/run_status.hpp"
#include "pool/thief_calls.hpp"
#include "pool/work_queue.hpp"
#include "pool/worker_set.hpp"

namespace crewpool::detail {

class WorkerLender {
 public:
  WorkerLender(Pool& pool, PoolMutex& mutex, const Limits& limits, const RunStatus& status,
               WorkQueue& queue, WorkerSet& workers) noexcept
      : pool_(pool),
        mutex_(mutex),
        limits_(limits),
        status_(status),
        queue_(queue),
        workers_(workers) {}

  // ---- For fork-join, without the pool's lock ----

  Team& team();  // made at the first call, which may throw std::bad_alloc
  // Has a worker call Team::steal() once one is free. False if the pool has none and can start
  // none.
  bool call_thief(Urgency urgency) noexcept;

  // These are for a worker inside Team::steal(). The first ends its idleness, and is false if it
  // must not start anything but a queued task.
  bool begin_stealing() noexcept;
  // Between pieces a worker is free, like one that has just settled a future. False if a task has
  // been admitted on the strength of that.
  bool begin_piece() noexcept;
  static void end_piece() noexcept;
  void end_stealing() noexcept;
  bool needs_worker_back() const noexcept;

  // ---- For the pool ----

  bool wants_thief() const noexcept { return calls_.has(Urgency::now); }  // without the lock a hint
  // For each unlock at which tasks may start.
  void wake_thief_if_called() noexcept;
  // After the limits have changed, or a pause has ended.
  void update(PoolLock& lock) noexcept;
  // For a sleeper that was woken to steal. Returns whether it has been handed the search instead.
  template <class MustLeave>
  bool answer_call(PoolLock& lock, MustLeave must_leave);

 private:
  void start_thief(PoolLock& lock) noexcept;
  std::size_t width() const noexcept;

  Pool& pool_;
  PoolMutex& mutex_;
  const Limits& limits_;
  const RunStatus& status_;
  WorkQueue& queue_;
  WorkerSet& workers_;

  Atomic<Team*> published_team_{nullptr};
  ThiefCalls calls_;
  std::unique_ptr<Team> team_ CREWPOOL_GUARDED_BY(mutex_);
};

template <class MustLeave>
bool WorkerLender::answer_call(PoolLock& lock, MustLeave must_leave) {
  mutex_.assert_held();
  for (;;) {
    calls_.end_wake();
    const Urgency urgency = wants_thief() ? Urgency::now : Urgency::later;
    calls_.set(urgency, false);
    WaitList::Woken woken = WaitList::by_timeout;
    if (urgency == Urgency::later && !must_leave()) {
      woken = workers_.sleepers().wait(lock, calls_.later_is_due);
    }
    if (woken == WaitList::by_timeout) {
      const Unlocked unlocked(lock);
      team_->steal(urgency);
      return false;
    }
    calls_.set(Urgency::later, true);  // for another sleeper, or its own next sleep
    if (woken != WaitList::to_steal) return woken == WaitList::alone;
  }
}

}  // namespace crewpool::detail
