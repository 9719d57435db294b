#include <crewpool/adapt/operation.hpp>
#include <crewpool/platform/override.hpp>

#include "task/make_error.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

OperationState::OperationState(Task cancel) noexcept
    : FutureState(Stage::running),
      cancel_(std::move(cancel)),
      errors_(this_thread.runner != nullptr ? this_thread.runner->errors : nullptr) {}

void OperationState::complete(Result result) noexcept {
  const SideWork not_this_threads_task;
  result.pass_to_step(errors_);
  finish(std::move(result));
}

void OperationState::drop(const EventLoop* loop) noexcept {
  const Override waking(this_thread.woken, loop != nullptr ? &loop->pending() : this_thread.woken);
  complete(Result::of(
      make_error<Rejected>("crewpool: an Asio context was destroyed before an operation ended")));
}

void OperationState::on_stop(StateWord /*before*/) noexcept {
  if (cancel_) cancel_();
}

}  // namespace crewpool::detail
