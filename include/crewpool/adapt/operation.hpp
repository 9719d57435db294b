#pragma once

// The future of another library's asynchronous operation.
//
// A Promise would not do: its future finishes when it is cancelled, while the operation may still
// write to a buffer of the coroutine that then unwinds. Here the operation counts as a running
// body, which has returned when its handler is called or destroyed.

#include <crewpool/adapt/event_loop.hpp>
#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/detail/holding.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/task.hpp>

#include <memory>
#include <utility>

namespace crewpool::detail {

class CREWPOOL_API OperationState : public FutureState {
 public:
  // Each of these gives up the operation's reference.
  void complete(Result result) noexcept;
  // Its handler will never be called. The loop, if any, waits for the coroutines that this wakes.
  void drop(const EventLoop* loop) noexcept;

 protected:
  // `cancel` may be empty. It runs on the canceller's thread, and must not throw.
  explicit OperationState(Task cancel) noexcept;

 private:
  void on_stop(StateWord /*before*/) noexcept override;
  // The reader does not wait for an operation that cannot be cancelled, since that may never end.
  bool borrows_from_reader() const noexcept override { return static_cast<bool>(cancel_); }
  bool reports_late_failure() const noexcept override { return false; }
  bool is_advancing() noexcept override { return false; }

  Task cancel_;
  std::shared_ptr<const ErrorSink> errors_;  // of the pool whose task started it
};

// The side of that future which the operation's handler holds.
template <class T>
class Operation final : public EventLoop::Member {
 public:
  Operation(const EventLoop* loop, Task cancel)
      : loop_(loop), state_(new State(std::move(cancel))) {}
  ~Operation() override { drop(); }

  // The future's reference. Must be taken exactly once.
  Ref<FutureState> future_state() const noexcept { return Ref<FutureState>(state_); }

  // Settles the future with what `produce` returns or throws.
  template <class Produce>
  void complete(Produce produce) noexcept {
    std::exchange(state_, nullptr)->complete_with(produce);
  }
  void abandon() noexcept override { drop(); }

 private:
  struct State final : Holding<T, OperationState> {
    explicit State(Task cancel) : Holding<T, OperationState>(std::move(cancel)) {}

    template <class Produce>
    void complete_with(Produce& produce) noexcept {
      this->complete(this->store_result_of(produce));
    }
  };

  void drop() noexcept {
    if (state_ != nullptr) std::exchange(state_, nullptr)->drop(loop_);
  }

  const EventLoop* const loop_;
  State* state_;
};

}  // namespace crewpool::detail
