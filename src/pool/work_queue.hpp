#pragma once

// A pool's queued tasks: the slots, the user's order if there is one, and the tombstones.
//
// A job that is cancelled, or run by the worker that waits for it, leaves its entry behind as a
// tombstone. That takes no place in the accounts, and workers skip it. A sweep really removes
// entries: it holds the workers off, while producers carry on behind it.

#include <cstdint>
#include <memory>
#include <vector>

#include "future/job_of.hpp"
#include "platform/wait_list.hpp"
#include "pool/custom_order.hpp"
#include "pool/pool_mutex.hpp"
#include "pool/removed_jobs.hpp"
#include "pool/slot_queue.hpp"

namespace crewpool::detail {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the slots have lines of their own
class WorkQueue {
 public:
  WorkQueue(PoolMutex& mutex, const std::shared_ptr<TaskQueue>& order);

  // ---- Without the pool's lock ----

  SlotQueue& slots() noexcept { return slots_; }
  const SlotQueue& slots() const noexcept { return slots_; }
  CustomOrder* custom_order() const noexcept { return order_.get(); }

  // Turns an entry into the task to run. False if it is a tombstone. Only a custom order sets
  // `priority`.
  bool dequeue(Task& entry, int& priority) noexcept {
    if (!entry && order_) entry = order_->pop(priority);
    JobRef* job = job_of(entry);
    return job != nullptr ? job->leave_queue(JobRef::Next::run) : static_cast<bool>(entry);
  }

  // For the holder of the search. Passes it to the newest sleeper, if tasks are waiting.
  void end_search() noexcept {
    if (!slots_.end_search()) hand_search_on();
  }
  void hand_search_on() noexcept;

  // ---- Under the pool's lock ----

  std::int64_t tasks() const noexcept {
    mutex_.assert_held();
    return slots_.counts().entries - tombstones_;
  }
  // Queued tasks that no idle worker is there to take; negative if workers are to spare. This is
  // what the capacity bounds. Without the lock it can only fall, unless the tail is leased.
  std::int64_t backlog() const noexcept;
  // The taker of an entry may come before its canceller, so this can be negative for a moment.
  std::int64_t tombstones() const noexcept {
    mutex_.assert_held();
    return tombstones_;
  }
  void add_tombstone() noexcept {
    mutex_.assert_held();
    ++tombstones_;
  }
  void remove_tombstone() noexcept {
    mutex_.assert_held();
    --tombstones_;
  }

  bool sweeping() const noexcept {
    mutex_.assert_held();
    return sweeping_;
  }
  void await_sweep(PoolLock& lock);
  // These three sweep, and the last two must follow await_sweep().
  // Behind busy workers tombstones would pile up without limit, so they are purged once they
  // outnumber the tasks, at constant cost for each. Returns whether it did.
  bool purge_if_due(PoolLock& lock, RemovedJobs& removed) noexcept;
  // Moves to `victim` the oldest task that is neither accepted work nor about to be taken.
  void evict_oldest(PoolLock& lock, bool workers_take, Task& victim, RemovedJobs& removed);
  // `tasks` has room for every entry.
  void take_all(PoolLock& lock, std::vector<Task>& tasks, RemovedJobs& removed);

 private:
  struct Swept {
    std::int64_t tasks = 0;
    std::int64_t tombstones = 0;
  };
  template <class Judge>
  void sweep(PoolLock& lock, Judge judge);

  PoolMutex& mutex_;
  const std::unique_ptr<CustomOrder> order_;
  SlotQueue slots_;

  std::int64_t tombstones_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  bool sweeping_ CREWPOOL_GUARDED_BY(mutex_) = false;
  WaitList sweep_waiters_ CREWPOOL_GUARDED_BY(mutex_);
};

}  // namespace crewpool::detail
