#pragma once

// Finds a task its slot: with a new worker, in the queue, or after a wait for room. It owns the
// submitters that wait. It never touches a task, which moves to its slot afterwards, under no lock.
//
// Whenever it queues a task, it leases the queue's tail for as many more as would certainly be
// queued too. Whatever could make that number smaller ends the lease first.

#include <crewpool/pool/options.hpp>

#include <cstdint>
#include <vector>

#include "platform/wait_list.hpp"
#include "pool/drain.hpp"
#include "pool/limits.hpp"
#include "pool/pool.hpp"
#include "pool/pool_mutex.hpp"
#include "pool/run_status.hpp"
#include "pool/wait_for_graph.hpp"
#include "pool/work_queue.hpp"
#include "pool/worker_set.hpp"

namespace crewpool::detail {

// Where an admitted task goes, or why there is no such place.
struct Reservation {
  Slot* slot = nullptr;
  std::uintptr_t must_wake = false;  // as in SlotQueue::Claim, there is no padding
  Pool::Verdict verdict = Pool::Verdict::shut_down;
};

// What a submitter will do for a slot.
struct AdmissionRequest {
  Instant wait_until = long_ago;
  bool past_capacity = false;
  bool was_accepted = false;  // so a shutdown does not refuse it
  bool avoids_cycle = false;  // it goes past the capacity if waiting would close a cycle
  bool is_due_job = false;
};

class Admission {
 public:
  Admission(PoolMutex& mutex, Growth growth, const Limits& limits, const RunStatus& status,
            Drain& drain, WorkQueue& queue, WorkerSet& workers) noexcept;

  // ---- Without the pool's lock ----

  // A lease means that admit() would end at the queue. Without one there is no slot.
  static Reservation admit_on_lease(WorkQueue& queue) noexcept {
    this_thread.has_submitted = true;
    const auto [slot, must_wake] = queue.slots().try_claim();
    return {slot, must_wake, Pool::Verdict::queued};
  }
  // Only an unfilled slot keeps the pool from ending, so the caller must hold a reference to it.
  Reservation admit(const AdmissionRequest& request);
  // As on Pool.
  bool notify_when_room(WaitList::Waiter& waiter) noexcept;
  void stop_notifying(WaitList::Waiter& waiter) noexcept;

  WaitForNode& wait_for_node() noexcept { return node_; }
  bool is_own_worker() const noexcept { return WaitForNode::of_this_thread == &node_; }

  // ---- Under the pool's lock ----

  Reservation admit(PoolLock& lock, AdmissionRequest request);
  // Whether the run state lets the calling thread submit.
  bool is_open_to(const AdmissionRequest& request) const noexcept;
  std::int64_t room() const noexcept { return limits_.capacity - queue_.backlog(); }

  // For each unlock: ends an overflow lease that no longer holds, and wakes those who have room.
  void update() noexcept;
  bool has_blocked() const noexcept {
    mutex_.assert_held();
    return !blocked_.empty();
  }
  // Something other than room has changed, such as the run state or the thread limit.
  void wake_blocked() noexcept {
    mutex_.assert_held();
    blocked_.wake_all();
  }
  std::uint64_t overflowed() const noexcept {
    mutex_.assert_held();
    return overflowed_ + queue_.slots().overflowed();
  }

 private:
  std::int64_t exact_backlog() const noexcept;
  bool wants_thread(std::int64_t backlog) const noexcept;
  bool needs_exact_backlog(bool grows, bool gives_up) const noexcept;
  Slot* grow(PoolLock& lock, bool& may_grow_again);
  void count_late_admission() noexcept;
  bool goes_past_capacity(const AdmissionRequest& request, WaitForEdge& edge) noexcept;
  Reservation enqueue();
  Reservation overflow(const AdmissionRequest& request);
  bool stays_full() const noexcept;
  void wait_for_room(PoolLock& lock, Instant deadline, bool may_start_thread);

  PoolMutex& mutex_;
  const Growth growth_;
  const Limits& limits_;
  const RunStatus& status_;
  Drain& drain_;
  WorkQueue& queue_;
  WorkerSet& workers_;

  alignas(false_sharing_range) WaitList blocked_ CREWPOOL_GUARDED_BY(mutex_);
  // Those of blocked_ that are schedulers.
  std::vector<WaitList::Waiter*> due_waiters_ CREWPOOL_GUARDED_BY(mutex_);
  std::size_t due_turns_ CREWPOOL_GUARDED_BY(mutex_) = 0;  // due jobs that may go past the capacity
  std::uint64_t overflowed_ CREWPOOL_GUARDED_BY(mutex_) = 0;  // apart from those on a lease

  WaitForNode node_;
};

}  // namespace crewpool::detail
