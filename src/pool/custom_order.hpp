#pragma once

// Lets a user's TaskQueue choose the order while the built-in queue does everything else. For each
// task in the user's queue, the built-in one holds a token: an empty task. So bounds, growth and
// wake-ups are the same code for both, and the user's queue is never called under the pool's lock.
//
// A token does not belong to any one task. A task that leaves without its token, evicted or purged,
// leaves a spare token behind, so every token is matched by either a task or a spare.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/pool/task_queue.hpp>

#include <cstddef>
#include <memory>

#include "pool/remains.hpp"

namespace crewpool::detail {

class CustomOrder {
 public:
  explicit CustomOrder(std::shared_ptr<TaskQueue> queue) : queue_(std::move(queue)) {}

  // The caller publishes a token afterwards. If this throws, the task has been destroyed and that
  // token is a spare.
  void push(Task&& task, int priority);
  // The task for a token, or an empty one if the token was a spare.
  Task redeem() noexcept;
  // Removes a task, if there is one, and leaves a spare token.
  Task evict() noexcept;
  // Turns every tombstone into a spare token.
  void purge(Remains& remains) noexcept;

  void add_spare() noexcept { spares_.fetch_add(1, relaxed); }
  bool take_spare() noexcept;

 private:
  std::shared_ptr<TaskQueue> queue_;
  Atomic<std::size_t> spares_{0};  // relaxed: a count that guards no data
};

}  // namespace crewpool::detail
