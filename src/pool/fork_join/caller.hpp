#pragma once

// All that fork-join knows of tasks and futures.

#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/task/context.hpp>

#include <exception>
#include <optional>

#include "task/this_thread.hpp"

namespace crewpool::detail {

// The task that made a fork-join call, as the calling thread runs it, and the context that it had.
class Caller {
 public:
  // Whatever this thread is running. A call is a wait, which a cancellation meets once.
  Caller() noexcept;
  // This thread goes on with the task of `outer`, in whatever context it now has.
  static Caller within(const Caller& outer) noexcept { return Caller(outer.cancellable_); }

  // These two are for its own thread.
  bool is_current_task() const noexcept { return thread_.task == task_; }
  bool has_current_context() const noexcept { return thread_.context == context_.get(); }
  bool cancelled() const noexcept { return cancellable_ != nullptr && cancellable_->settled(); }
  // Whether a nested call can share this. One that a destructor makes while an exception unwinds
  // must be out of a cancellation's reach.
  bool fits_a_nested_call() const noexcept {
    return cancellable_ == nullptr || (!cancellable_->settled() && std::uncaught_exceptions() == 0);
  }
  void throw_if_cancelled() const;
  // For the outermost call, which is throwing Cancelled.
  void note_delivery() const noexcept;

  // For a thread that is about to sleep.
  static void before_waiting() noexcept;

  // Has a thief stand in for a caller while it lives: with its context and its cancellation.
  class StandIn {
   public:
    explicit StandIn(const Caller& caller) noexcept;
    ~StandIn();
    StandIn(const StandIn&) = delete;
    StandIn& operator=(const StandIn&) = delete;

   private:
    ContextSwap context_;
    TaskScope task_;
    Runner* const own_runner_ = this_thread.runner;
    std::optional<Runner> runner_;
  };

 private:
  explicit Caller(const FutureState* cancellable) noexcept;

  const ThisThread& thread_ = this_thread;  // quicker to reach than a thread-local
  CurrentTask* task_ = this_thread.task;
  const Runner* runner_ = this_thread.runner;
  const FutureState* cancellable_;
  Context context_ = Context::current();
};

}  // namespace crewpool::detail
