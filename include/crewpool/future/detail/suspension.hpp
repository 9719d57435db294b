#pragma once

// The awaiters of this library. They work in any kind of coroutine.
//
// Each suspension is a Step whose body resumes the coroutine. A step that is refused or dropped
// resumes it too, on a spare thread, for the co_await to throw. So no frame is left behind.

#include <crewpool/future/detail/coroutine_state.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/platform/export.hpp>

#include <coroutine>
#include <exception>
#include <memory>

namespace crewpool::detail {

class CREWPOOL_API Suspension {
 public:
  void set_coroutine(CoroutineState& coroutine) noexcept { coroutine_ = &coroutine; }

 protected:
  Suspension() = default;
  explicit Suspension(Ref<FutureState> input) noexcept : input_(std::move(input)) {}

  // These three serve await_suspend(): each is false if the coroutine should go on at once.
  // Resumes it once the input has settled: on its own executor, or else on `otherwise`.
  bool await_input(std::coroutine_handle<> frame, ExecutorHooks* otherwise = nullptr);
  bool move_to(std::coroutine_handle<> frame, Ref<ExecutorHooks> executor);
  // The executor or scheduler `by` has ended. The first time the co_await throws, and the second
  // time the frame is destroyed.
  bool refuse(std::coroutine_handle<> frame, const void* by, std::exception_ptr error) noexcept;

  void begin_wait() noexcept {
    cancellable_ = coroutine_ != nullptr && coroutine_->task().can_cancel_wait();
  }
  void throw_if_cut_short() const {
    if (error_ || is_cancelled()) [[unlikely]] {
      throw_why();
    }
  }

  Ref<FutureState> input_;
  CoroutineState* coroutine_ = nullptr;  // null for another library's

 private:
  class CREWPOOL_HIDDEN Resumption;

  void suspend(std::coroutine_handle<> frame, Ref<ExecutorHooks> executor);
  // If the input won, the coroutine gets its result, and is cancelled at its next wait.
  bool is_cancelled() const noexcept {
    return cancellable_ && coroutine_->settled() &&
           (!input_ || input_->outcome() == Outcome::cancelled);
  }
  [[noreturn]] void throw_why() const;

  std::exception_ptr error_;
  bool cancellable_ = false;
};

template <Executor E>
class HopAwaiter : public Suspension {
 public:
  explicit HopAwaiter(E& executor) noexcept : executor_(executor) {}

  // True if a hop would only have this worker take the coroutine straight back.
  bool await_ready() noexcept {
    if (coroutine_ == nullptr || coroutine_->resumer.executor == nullptr) return false;
    begin_wait();
    return coroutine_->resumer.executor->would_run_a_step_next(std::addressof(executor_));
  }
  bool await_suspend(std::coroutine_handle<> frame) {
    return move_to(frame, ExecutorAccess::hooks(executor_));
  }
  void await_resume() const { throw_if_cut_short(); }

 private:
  E& executor_;
};

template <class T>
class FutureAwaiter : public Suspension {
 public:
  explicit FutureAwaiter(Future<T>& future) : Suspension(FutureAccess::take_state(future)) {}

  bool await_ready() const noexcept { return input_->settled() && !input_->holds_reader(); }
  bool await_suspend(std::coroutine_handle<> frame) { return await_input(frame); }
  T await_resume() const {
    throw_if_cut_short();
    return take_value<T>(*input_);
  }
};

}  // namespace crewpool::detail
