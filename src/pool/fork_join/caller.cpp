#include "pool/fork_join/caller.hpp"

#include <crewpool/task/errors.hpp>

#include <exception>

#include "future/blocked_wait.hpp"
#include "future/coroutine_start.hpp"

namespace crewpool::detail {
namespace {

FutureState* future_of(const CurrentTask* task) noexcept {
  return task != nullptr ? task->state : nullptr;
}

}  // namespace

Caller::Caller() noexcept : cancellable_(future_of(CancellingWait::cancellable_task())) {}

// A destructor that runs during unwinding must not get a second exception.
Caller::Caller(const FutureState* cancellable) noexcept
    : cancellable_(cancellable != nullptr && std::uncaught_exceptions() == 0 ? cancellable
                                                                             : nullptr) {}

void Caller::throw_if_cancelled() const {
  if (cancelled()) throw Cancelled("crewpool: the task was cancelled");
}

void Caller::note_delivery() const noexcept {
  if (cancelled()) task_->cancellable = false;
}

void Caller::before_waiting() noexcept { confirm_start(); }

Caller::StandIn::StandIn(const Caller& caller) noexcept
    : context_(caller.context_), task_(future_of(caller.task_)) {
  task_.cancellable = caller.cancellable_ != nullptr;
  const Runner* theirs = caller.runner_;
  if (theirs == nullptr || (own_runner_ != nullptr && theirs->stop == own_runner_->stop)) return;
  this_thread.runner = &runner_.emplace(theirs->stop, theirs->errors);
}

Caller::StandIn::~StandIn() {
  confirm_start();
  this_thread.runner = own_runner_;
}

}  // namespace crewpool::detail
