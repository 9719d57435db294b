#pragma once

// Lets a user's TaskQueue choose the order while the built-in queue does everything else. For each
// task in the user's queue, the built-in one holds a token: an empty task. So bounds, growth and
// wake-ups are the same code for both, and the user's queue is never called under the pool's lock.
//
// A token does not belong to any one task. A task that leaves without its token, evicted or purged,
// leaves a spare token behind, so every token is matched by either a task or a spare.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/link.hpp>
#include <crewpool/pool/task_queue.hpp>

#include <cstddef>
#include <memory>

#include "platform/mutex.hpp"
#include "pool/removed_jobs.hpp"

namespace crewpool::detail {

// Thread-safe.
class CustomOrder {
 public:
  explicit CustomOrder(std::shared_ptr<TaskQueue> queue) : queue_(std::move(queue)) {}

  // The caller publishes a token afterwards. If this throws, the task has been destroyed and that
  // token is a spare.
  void push(Task&& task, int priority);
  // For accepted work, which must not be lost. Leaves `task` alone if the queue throws.
  void try_push(Task& task, int priority) noexcept;
  // The task for a token, or an empty one if the token was a spare.
  Task pop(int& priority) noexcept;
  // Removes a task that is not accepted work, if there is one, and leaves a spare token.
  Task evict() noexcept;
  // Turns every tombstone into a spare token.
  void purge(RemovedJobs& removed_jobs) noexcept;

  void add_spare() noexcept { spares_.fetch_add(1, relaxed); }
  bool take_spare() noexcept;

 private:
  QueuedTask pop_exempt() noexcept;

  std::shared_ptr<TaskQueue> queue_;
  Atomic<std::size_t> spares_{0};  // relaxed: a count that guards no data

  // Accepted work that the queue offered for eviction. It goes next, oldest first.
  Atomic<bool> has_exempt_{false};  // relaxed: a hint to take the lock
  Mutex mutex_;                     // guards the list
  Link exempt_;
};

}  // namespace crewpool::detail
