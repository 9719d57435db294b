#include <crewpool/future/detail/async_body.hpp>
#include <crewpool/future/detail/call_job.hpp>
#include <crewpool/platform/override.hpp>

#include <utility>

#include "future/places.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

void AsyncBody::run(Job& job, CurrentTask& task, Call call, Captures captures) noexcept {
  job_ = &job;
  Ref<FutureState> future;
  Result thrown;
  task.cancellable = true;
  try {
    future = call_in_place(call);
  } catch (...) {
    thrown = job.result_of_throw();
  }
  const Input::Mode mode =
      future && task.can_cancel(*future) ? Input::cancellable : Input::shielded;
  task.cancellable = false;
  // Another task's failure is counted where that one ran.
  note_ending(job, future && future->is_coroutine() ? future->outcome() : thrown.outcome());
  if (!future) return end(std::move(thrown));

  if (!future->is_coroutine() && captures == Captures::keep_for_coroutine) {
    has_captures_ = false;
    job.drop_body();
  } else if (future->is_coroutine() && job.word().has(StateWord::stops_itself)) {
    future->leave_stopping_to_body();
  }
  if (!future->finished()) {
    if (executor_) on_executor_ = Pending(executor_->pending(), job);
    elsewhere_ = Pending(job.on_async(), job);
  }
  follow(std::move(future), mode);
}

Ref<FutureState> AsyncBody::call_in_place(Call call) {
  if (this_thread.executor == nullptr) return call(*job_);
  executor_ = this_thread.executor->hold_place(*job_);
  holds_place_ = static_cast<bool>(executor_);
  if (!holds_place_) {
    executor_ = this_thread.executor->share();
    return call(*job_);
  }
  const ContextBinding place = enter_place(*executor_);
  const Override under_place(this_thread.executor, executor_.get());
  return call(*job_);
}

void AsyncBody::follow(Ref<FutureState> future, Input::Mode mode) noexcept {
  FutureState& source = *future;
  future_.await(*job_, std::move(future), mode);
  if (!has_captures_ && !holds_place_ && job_->release_input() && job_->try_forward()) {
    on_executor_ = {};
    return job_->unref();
  }
  if (holds_place_) break_cycle(*job_, source);
  source.listen(*this, Role::until_settled_or_forwarded);
}

void AsyncBody::notify() noexcept {
  const TaskScope relaying(job_);
  if (has_result_) return end({});
  FutureState& source = *future_.peek();
  if (source.outcome() == Outcome::forwarded) {
    Ref<FutureState> successor = source.take_successor();
    if (!successor) std::unreachable();  // only a job that has one forwards
    return follow(std::move(successor),
                  future_.is_cancellable() ? Input::cancellable : Input::shielded);
  }
  Result result = job_->relay(source);
  if (executor_) result.pass_to_step(*executor_);
  // What a body throws after it was asked to stop is part of stopping.
  if (source.is_coroutine() && (job_->settled() || (executor_ && executor_->stop_requested()))) {
    result.dismiss();
  }
  if (source.finished()) return end(std::move(result));

  // It has been stopped, and some body is still running. If that is other work, this one is over.
  if (!job_->settled() && !source.is_coroutine()) release_place();
  job_->on_result(result);
  job_->settle(std::move(result));
  has_result_ = true;
  source.listen(*this, Role::until_finished);
}

void AsyncBody::release_place() noexcept {
  if (std::exchange(holds_place_, false)) executor_->release_place();
}

void AsyncBody::end(Result&& result) noexcept {
  // Its pool counts on this job to bring the step that follows it.
  const Pending until_listeners_have_heard = std::move(on_executor_);
  const Pending likewise = std::move(elsewhere_);
  future_.take();
  if (has_captures_) job_->drop_body();
  release_place();
  job_->on_result(result);
  job_->end(std::move(result));
}

Ref<FutureState>* take_async_result() noexcept {
  return this_thread.task != nullptr ? std::exchange(this_thread.task->async_result, nullptr)
                                     : nullptr;
}

}  // namespace crewpool::detail
