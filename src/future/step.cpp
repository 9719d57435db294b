#include <crewpool/future/detail/step.hpp>

#include <utility>

#include "future/job_of.hpp"
#include "future/trampoline.hpp"
#include "platform/spare_threads.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

void Step::start_after(FutureBase& input) {
  decorate();
  came_too_late_ = !executor_->takes_new_steps();
  Ref<FutureState> state = FutureAccess::take_state(input);
  if (const int inherited = state->priority(); inherited != 0) set_priority(inherited);
  set_input(std::move(state), Input::cancellable);
  start_waiting();
}

// The step gets the context of the thread that asked for it, not of the one that settles its input.
void Step::decorate() try {
  executor_ ? executor_->decorate(*this) : wrap_in_context();
} catch (...) {
  drop_unrun();
  finish(Outcome::cancelled);
  throw;
}

void Step::set_input(Ref<FutureState> input, Input::Mode mode) noexcept {
  // A decorator may have given the step away.
  wrapped() ? input_.await(*this, std::move(input), mode)
            : input_.initialize(std::move(input), mode);
}

void Step::start_waiting() noexcept {
  FutureState* input = input_.peek();
  if (input == nullptr) return Trampoline::notify(*this);
  // A pool does not end in the middle of a task, so it need not count a step whose input is one of
  // its own tasks.
  const bool follows_own_task =
      executor_ && !runs_after(Outcome::failed) && input->completes_on(*executor_);
  if (executor_ && !follows_own_task && !came_too_late_ && !input->settled()) {
    pending_ = Pending(executor_->pending(), *this);
  }
  input->listen(*this, Role::until_settled);
}

bool Step::completes_on(const ExecutorHooks& executor) const noexcept {
  return executor_.get() == &executor && !runs_after(Outcome::failed);
}

void Step::notify() noexcept {
  if (phase_.load(relaxed) == Phase::ending) return end({});
  const FutureState* input = input_.peek();
  if (input != nullptr && !runs_after(input->outcome())) return skip();
  if (this_thread.keeps_time && (!executor_ || !executor_->is_library_executor())) {
    return run_on_spare_thread([this] { dispatch(); });
  }
  dispatch();
}

bool Step::only_queues() const noexcept {
  const FutureState* input = input_.peek();
  return executor_ && executor_->is_library_executor() && !settled() &&
         (input == nullptr || runs_after(input->outcome()));
}

// A future's step is its last listener, and keeps it alive. So all that could still run user code
// here is a decorator, the end of a context that the step lacks, or a coroutine's frame.
bool Step::follows_this_threads_task() const noexcept {
  const CurrentTask* task = this_thread.task;
  return task != nullptr && task->is_whole_task && task->state == input_.peek() &&
         task->state->finished() && this_thread.started == nullptr && !settled() && !wrapped() &&
         (this_thread.context == nullptr || this_thread.context == bare_context());
}

void Step::dispatch() noexcept {
  ExecutorHooks* executor = executor_.get();
  const bool is_away = executor != nullptr && executor != this_thread.executor;
  const auto outlives_the_step = is_away ? another_ref(*executor) : Ref<ExecutorHooks>();
  const Pending until_admitted = std::move(pending_);
  const bool refused = came_too_late_;
  phase_.store(Phase::dispatched, relaxed);
  const bool may_run_next =
      executor != nullptr && !is_away && !refused && follows_this_threads_task();
  if (may_run_next && executor->run_next(*this)) return;
  if (!suspend()) return skip();
  Task task = AcceptedJobRef(*this);
  if (executor == nullptr) {
    const ContextSwap not_the_settlers(Context{});
    const SideWork after_the_settlers_own;
    task();
  } else if (refused || !executor->resume(task)) {
    Result result = Result::of(executor->rejection());
    result.pass_to_step(*executor);
    job_of(task)->abandon(std::move(result));
  }
}

void Step::skip() noexcept {
  Result result;
  {
    const TaskScope skipping(this);
    pending_ = {};
    if (!settled()) result = relay(*input_.peek());
    if (executor_) result.pass_to_step(*executor_);
    drop_unrun();
  }
  end(std::move(result));
}

bool Step::release_input() noexcept {
  const FutureState* input = input_.peek();
  if (input == nullptr) return true;
  if (!input->finished()) return false;
  const TaskScope releasing(this);
  input_.take();
  return true;
}

void Step::end(Result&& result) noexcept {
  if (Step::release_input()) {
    finish(std::move(result));
    return;
  }
  phase_.store(Phase::ending, relaxed);
  settle(std::move(result));
  input_.peek()->listen(*this, Role::until_finished);
}

void Step::list_inputs(Inputs& inputs) {
  if (phase_.load(relaxed) == Phase::waiting) return input_.list(*this, inputs);
  if (settled()) return input_.list_if_outstanding(*this, inputs);
  ExecutorJob::list_inputs(inputs);
}

}  // namespace crewpool::detail
