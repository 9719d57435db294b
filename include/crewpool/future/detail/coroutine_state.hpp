#pragma once

#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/future/detail/holding.hpp>
#include <crewpool/future/detail/input.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/context.hpp>

#include <coroutine>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace crewpool::detail {

// A coroutine starts at once, as part of its caller's task. Its frame is destroyed before its
// future settles, and its ContextLocal values go wherever it goes.
//
// GCC keeps a plain count in the frame, which the starting call updates on its way out, and so does
// destroy(). No hook follows that update, so a frame is destroyed only by the starting call itself,
// or once something proves that call over: a use of the future, or the starting thread's next wait,
// task, coroutine or end. Whichever comes second, that proof or the body's end, destroys it.
class CREWPOOL_API CoroutineState : public FutureState {
 public:
  // Who resumed the coroutine, if no other user code lies below it on the stack.
  struct Resumer {
    ExecutorHooks* executor = nullptr;
    const std::shared_ptr<PendingSet>* woken = nullptr;
  };

  // ---- For whoever is running it, or about to ----

  void prepare_to_suspend();
  // These two swap its context with that of the thread. Either may be repeated.
  void leave_thread() noexcept;
  void enter_thread() noexcept {
    if (is_away_.load(relaxed)) come_back();
  }
  // While it has left its thread.
  Context own_context() const noexcept { return own_context_; }

  CurrentTask& task() noexcept { return task_; }
  ExecutorHooks* executor() const noexcept { return executor_.get(); }
  // The identity of the executor whose task started it. That one waits for it when it closes.
  const void* origin() const noexcept { return origin_; }
  void move_to(Ref<ExecutorHooks> executor) noexcept;
  void suspend_on(Ref<FutureState> resumption) noexcept;
  // Records that an executor or scheduler has refused it. True if the same one had done so before.
  bool note_refusal(const void* by) noexcept;

  void store_current_exception() noexcept { result_ = result_of_throw(); }
  // Each of these three gives up a reference.
  void end_body(std::coroutine_handle<> frame) noexcept;
  // Ends it where it is suspended.
  void destroy(std::coroutine_handle<> frame, Result result) noexcept;
  // The suspended frame is being destroyed, and only its parameters are left.
  void abandon() noexcept;
  // The starting call is about to return.
  void end_start() noexcept;

  Resumer resumer;

 protected:
  CoroutineState() noexcept
      : FutureState(Stage::running, Kind::coroutine), threads_context_(Context::current()) {
    task_.cancellable = true;
  }

  Result result_ = Outcome::value;

 private:
  static constexpr std::uint8_t start_confirmed = 1;
  static constexpr std::uint8_t body_ended = 2;

  void on_start_confirmed() noexcept override;
  void come_back() noexcept;
  void conclude() noexcept;
  void leave_for_good() noexcept;

  void list_inputs(Inputs& inputs) override { resumption_.list_if_outstanding(*this, inputs); }
  Ref<FutureState> input_to_cancel() noexcept override;
  // One that is away and lists no input is suspended on another library's awaiter.
  bool is_advancing() noexcept override { return !is_away_.load(relaxed); }
  std::optional<WallInstant> scheduled_for() const noexcept override { return scheduled_for_; }

  Atomic<bool> is_away_{false};  // relaxed: any thread but its own takes it as a hint
  Atomic<std::uint8_t> progress_{0};
  bool has_suspended_ = false;
  bool is_current_task_ = false;
  std::coroutine_handle<> frame_;  // published by `body_ended`
  CurrentTask task_{this};
  Input resumption_;
  Ref<ExecutorHooks> executor_;
  const void* origin_ = nullptr;
  Context own_context_;
  Context threads_context_;
  std::optional<WallInstant> scheduled_for_;
  std::vector<const void*> refused_by_;
};

template <class T>
class CoroutineStateOf final : public Holding<T, CoroutineState> {
 public:
  CoroutineStateOf() = default;

  template <class U>
  void store(U&& value) noexcept {
    this->result_ = this->store_result_of([&]() -> T { return std::forward<U>(value); });
  }
};

}  // namespace crewpool::detail
