#include <crewpool/future/detail/coroutine_state.hpp>
#include <crewpool/platform/override.hpp>

#include <algorithm>
#include <new>
#include <utility>

#include "future/coroutine_start.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// The first suspension is still within the starting call, and takes over what its caller runs
// under.
void CoroutineState::prepare_to_suspend() {
  if (has_suspended_) return;
  if (this_thread.executor != nullptr) executor_ = this_thread.executor->share();
  const CurrentTask* caller = this_thread.task;
  const FutureState* starter = caller != nullptr ? caller->state : nullptr;
  if (starter != nullptr) scheduled_for_ = starter->scheduled_for();
  if (starter != nullptr && starter->is_coroutine()) {
    origin_ = static_cast<const CoroutineState*>(starter)->origin_;
  }
  if (origin_ == nullptr && executor_) origin_ = executor_->identity();
  has_suspended_ = true;
}

void CoroutineState::leave_thread() noexcept {
  resumer = {};
  if (is_away_.load(relaxed)) return;
  if (std::exchange(is_current_task_, false)) task_.leave();
  own_context_ = std::move(threads_context_).install();
  is_away_.store(true, relaxed);
}

void CoroutineState::come_back() noexcept {
  is_away_.store(false, relaxed);
  threads_context_ = std::move(own_context_).install();
  task_.enter();
  is_current_task_ = true;
}

void CoroutineState::move_to(Ref<ExecutorHooks> executor) noexcept {
  if (executor && !refused_by_.empty()) std::erase(refused_by_, executor->identity());
  executor_ = std::move(executor);
}

void CoroutineState::suspend_on(Ref<FutureState> resumption) noexcept {
  resumption_.await(*this, std::move(resumption), Input::shielded);
}

// The resumption itself goes on, since it is what brings the cancellation to the coroutine.
Ref<FutureState> CoroutineState::input_to_cancel() noexcept {
  const Ref<FutureState> resumption = resumption_.get();
  return resumption ? resumption->input_to_cancel() : Ref<FutureState>();
}

bool CoroutineState::note_refusal(const void* by) noexcept try {
  if (std::ranges::contains(refused_by_, by)) return true;
  refused_by_.push_back(by);
  return false;
} catch (const std::bad_alloc&) {
  return false;
}

// Each acquire of progress_ pairs with the release that set the other flag.
void CoroutineState::end_body(std::coroutine_handle<> frame) noexcept {
  frame_ = frame;
  task_.cancellable = false;
  if (progress_.load(acquire) == 0) {
    if (resumer.executor != nullptr) note_ending(*this, Outcome::value);
    leave_thread();
    if (progress_.fetch_or(body_ended, acq_rel) == 0) return;
  }
  conclude();
}

void CoroutineState::destroy(std::coroutine_handle<> frame, Result result) noexcept {
  result_ = std::move(result);
  end_body(frame);
}

// A frame whose body has ended can be destroyed here: this is the starting call, so nothing races
// with it, and GCC frees the frame only as that call returns.
void CoroutineState::end_start() noexcept {
  progress_.load(relaxed) == body_ended ? on_start_confirmed() : remember_start(*this);
}

void CoroutineState::on_start_confirmed() noexcept {
  const Ref<FutureState> remembered(
      this_thread.started == this ? std::exchange(this_thread.started, nullptr) : nullptr);
  if (progress_.load(relaxed) & start_confirmed) return;
  const SideWork not_this_threads_task;
  if (progress_.fetch_or(start_confirmed, acq_rel) == body_ended) conclude();
}

// Destroys the frame and settles the future.
void CoroutineState::conclude() noexcept {
  enter_thread();
  frame_.destroy();
  const Resumer by = resumer;
  if (executor_) result_.pass_to_step(*executor_);
  leave_for_good();
  if (by.executor != nullptr) note_ending(*this, Outcome::value);
  // Whoever waits for this coroutine's run waits for that of the one that awaits it, too.
  const Override passed_on(this_thread.woken, by.woken != nullptr ? by.woken : this_thread.woken);
  Result result = std::move(result_);
  finish(std::move(result));
}

void CoroutineState::abandon() noexcept {
  if (frame_) return;  // conclude() is destroying it
  leave_for_good();
  finish(Outcome::cancelled);
}

void CoroutineState::leave_for_good() noexcept {
  leave_thread();
  is_away_.store(false, relaxed);
  const TaskScope ending(this);
  own_context_ = {};
  executor_ = {};
  if (resumption_.peek() != nullptr) resumption_.take();
}

}  // namespace crewpool::detail
