#pragma once

#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/export.hpp>

namespace crewpool::detail {

// Says whose code this thread is running: a body, or the destructors and callbacks around one. They
// nest, as when a waiting worker runs another task.
class CREWPOOL_API CurrentTask {
 public:
  explicit CurrentTask(FutureState* owner) noexcept : state(owner) {}
  CurrentTask(const CurrentTask&) = delete;
  CurrentTask& operator=(const CurrentTask&) = delete;

  void enter() noexcept;
  void leave() noexcept;
  const CurrentTask* outer() const noexcept { return outer_; }
  bool is_within(const FutureState& future) const noexcept;

  // Whether a wait that begins now is one that a cancellation would end. A body that takes a stop
  // token, and has been cancelled already, has learnt of that through its token.
  bool can_cancel_wait() const noexcept {
    if (!cancellable) return false;
    const StateWord word = state->word();
    return word.pending() || !word.has(StateWord::stops_itself);
  }

  // Whether a cancellation reaches the future that the body has returned. Only a coroutine can have
  // seen the stop token.
  bool can_cancel(const FutureState& returned) const noexcept {
    return returned.is_coroutine() ? can_cancel_wait() : cancellable;
  }

  FutureState* const state;  // null for a task that has no future
  // Its body is running, and no cancellation has been delivered to it.
  bool cancellable = false;
  // A worker took it straight from the queue, with no decorator.
  bool is_whole_task = false;
  // If set, an async body that is called here leaves its future there.
  Ref<FutureState>* async_result = nullptr;

 private:
  CurrentTask* outer_ = nullptr;
};

class TaskScope : public CurrentTask {
 public:
  explicit TaskScope(FutureState* owner) noexcept : CurrentTask(owner) { enter(); }
  ~TaskScope() { leave(); }
};

// Throws Cancelled if a wait that began now would.
CREWPOOL_API void deliver_cancellation();

// Tells this thread's runner that its task ends with the finish() of `state` that comes next.
CREWPOOL_API void note_ending(const FutureState& state, Outcome outcome) noexcept;

}  // namespace crewpool::detail
