#include <crewpool/future/detail/current_task.hpp>

#include <utility>

#include "future/blocked_wait.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

void CurrentTask::enter() noexcept { outer_ = std::exchange(this_thread.task, this); }

void CurrentTask::leave() noexcept { this_thread.task = outer_; }

bool CurrentTask::is_within(const FutureState& future) const noexcept {
  for (const CurrentTask* task = this; task != nullptr; task = task->outer_) {
    if (task->state == &future) return true;
  }
  return false;
}

void deliver_cancellation() {
  CurrentTask* task = CancellingWait::cancellable_task();
  if (task == nullptr || !task->state->settled()) return;
  task->cancellable = false;
  throw Cancelled("crewpool: the task was cancelled");
}

void note_ending(const FutureState& state, Outcome outcome) noexcept {
  Runner* runner = this_thread.runner;
  if (runner == nullptr) return;
  const CurrentTask* task = this_thread.task;
  const StateWord word = state.word();
  const bool runs_no_more_user_code = word.pending() && !word.has(StateWord::listened) &&
                                      word.references() > 1 && task != nullptr &&
                                      task->is_whole_task && this_thread.context == nullptr;
  if (runs_no_more_user_code && !runner->has_task_hooks) runner->progress.finish();
  runner->ends_unhindered.store(runs_no_more_user_code, relaxed);
  runner->ending.store(outcome == Outcome::failed ? Runner::Ending::failed : Runner::Ending::normal,
                       relaxed);
}

}  // namespace crewpool::detail
