#include "pool/fork_join/caller.hpp"

#include <crewpool/task/errors.hpp>

#include <exception>

#include "task/coroutine_start.hpp"

namespace crewpool::detail {
namespace {

const FutureState* future_of(const RunningBody* body) noexcept {
  return body != nullptr ? body->state() : nullptr;
}

}  // namespace

Caller::Caller() noexcept : Caller(future_of(this_thread.running)) {
  if (cancelled()) cancellable_ = nullptr;
}

// A destructor that runs during unwinding must not get a second exception.
Caller::Caller(const FutureState* cancellable) noexcept
    : cancellable_(cancellable != nullptr && std::uncaught_exceptions() == 0 ? cancellable
                                                                             : nullptr) {}

void Caller::throw_if_cancelled() const {
  if (cancelled()) throw Cancelled("crewpool: the task was cancelled");
}

void Caller::before_waiting() noexcept { confirm_start(); }

Caller::StandIn::StandIn(const Caller& caller) noexcept
    : context_(caller.context_), body_(future_of(caller.body_)) {
  const Host* theirs = caller.host_;
  if (theirs == nullptr || (own_host_ != nullptr && theirs->stop == own_host_->stop)) return;
  this_thread.host = &host_.emplace(theirs->stop, theirs->errors);
}

Caller::StandIn::~StandIn() {
  confirm_start();
  this_thread.host = own_host_;
}

}  // namespace crewpool::detail
