#pragma once

#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/detail/state.hpp>

#include <exception>

#include "task/this_thread.hpp"

namespace crewpool::detail {

// An edge of the graph, from a future to the one that its body is blocked on.
class BlockedWait final : Listener {
 public:
  BlockedWait(FutureState& waiter, FutureState& awaited, bool cancels = false) noexcept
      : waiter_(waiter), awaited_(awaited), cancels_(cancels) {
    waiter.attach(*this, Role::blocked_wait);
  }
  ~BlockedWait() { waiter_.detach(*this); }
  BlockedWait(const BlockedWait&) = delete;
  BlockedWait& operator=(const BlockedWait&) = delete;

 private:
  friend class FutureState;
  void notify() noexcept override {}

  FutureState& waiter_;
  FutureState& awaited_;
  const bool cancels_;
};

// While it lives, cancelling the calling task cancels `awaited`. So does a cancellation that came
// earlier, and has yet to be delivered.
class CancellingWait {
 public:
  // The calling task, if a wait that begins now can be cancelled.
  static CurrentTask* cancellable_task() noexcept {
    CurrentTask* task = this_thread.task;
    return task != nullptr && task->can_cancel_wait() && std::uncaught_exceptions() == 0 ? task
                                                                                         : nullptr;
  }

  // Waits that nest within this one belong to other code, and are out of reach.
  CancellingWait(CurrentTask& task, FutureState& awaited) noexcept
      : task_(task), awaited_(awaited), edge_(*task.state, awaited, /*cancels=*/true) {
    task.cancellable = false;
    // A canceller settles the task and then takes the list's lock, so one of us sees the other.
    if (task.state->settled()) awaited.cancel();
  }
  ~CancellingWait() { task_.cancellable = !delivered_; }

  // False if `awaited` got its result first. The cancellation is then left for the next wait.
  bool was_cancelled() const noexcept {
    return awaited_.outcome() == Outcome::cancelled && task_.state->settled();
  }
  [[noreturn]] void deliver() {
    delivered_ = true;
    throw Cancelled("crewpool: the waiting task was cancelled");
  }

 private:
  CurrentTask& task_;
  FutureState& awaited_;
  BlockedWait edge_;
  bool delivered_ = false;
};

}  // namespace crewpool::detail
