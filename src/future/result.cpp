#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/future/detail/result.hpp>
#include <crewpool/task/errors.hpp>

#include <new>
#include <utility>

#include "future/failure.hpp"
#include "task/make_error.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {
namespace {

enum class Thrown { own_cancellation, unasked_cancellation, other };

Thrown kind_of(const std::exception_ptr& error) noexcept try {
  std::rethrow_exception(error);
} catch (const UnaskedCancellation&) {
  return Thrown::unasked_cancellation;
} catch (const Cancelled&) {
  return Thrown::own_cancellation;
} catch (...) {
  return Thrown::other;
}

}  // namespace

void Result::Delete::operator()(Failure* failure) const noexcept { delete failure; }

Result Result::of(std::exception_ptr error) noexcept {
  if (kind_of(error) == Thrown::own_cancellation) return Outcome::cancelled;
  Result result = Outcome::failed;
  auto sink = this_thread.runner != nullptr ? this_thread.runner->errors : nullptr;
  result.failure_.reset(new (std::nothrow) Failure{error, sink});
  // With no memory to keep it, it is reported now, and the reader gets std::bad_alloc.
  if (!result.failure_) const Failure unkept{std::move(error), std::move(sink)};
  // A parameter may outlive the settling. Its reader is to be the last owner, since ThreadSanitizer
  // cannot see its reference count.
  error = nullptr;
  return result;
}

Result Result::broken_promise() noexcept {
  Result result = Outcome::failed;
  result.failure_.reset(new (std::nothrow) Failure{
      .error = make_error<UnaskedCancellation>("crewpool: a Promise was destroyed unset"),
      .sink = nullptr,
      .awaits_a_step = true});
  return result;
}

std::exception_ptr Result::error() const noexcept {
  if (failure_) return failure_->error;
  return outcome_ == Outcome::failed ? std::make_exception_ptr(std::bad_alloc()) : nullptr;
}

void Result::dismiss() noexcept {
  if (failure_) failure_->seen.store(true, relaxed);
}

void Result::dismiss_if_cancelled() noexcept {
  if (failure_ && kind_of(failure_->error) != Thrown::other) dismiss();
}

void Result::report_now() noexcept {
  if (failure_) failure_->report();
}

void Result::pass_to_step(const std::shared_ptr<const ErrorSink>& sink) noexcept {
  if (!failure_) return;
  failure_->awaits_a_step = false;
  if (!failure_->sink) failure_->sink = sink;
}

void Result::pass_to_step(const ExecutorHooks& executor) noexcept {
  if (failure_) pass_to_step(executor.errors());  // every worker would write that pointer's count
}

}  // namespace crewpool::detail
