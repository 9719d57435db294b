#pragma once

#include <crewpool/future/detail/state_word.hpp>
#include <crewpool/platform/export.hpp>

#include <exception>
#include <memory>

namespace crewpool::detail {

struct ErrorSink;
class ExecutorHooks;
struct Failure;

// An outcome on its way into a state, with its exception. A value lies in the state already. An
// exception that is destroyed unseen reports itself, wherever it has travelled by then.
class CREWPOOL_API Result {
 public:
  // No outcome: for a state that has settled already.
  Result() = default;
  Result(Outcome outcome) noexcept : outcome_(outcome) {}

  // `cancelled` if the exception is a Cancelled of its thrower's own making.
  static Result of(std::exception_ptr error) noexcept;
  // A failure that is reported only if a step was waiting for it.
  static Result broken_promise() noexcept;

  Outcome outcome() const noexcept { return outcome_; }
  // Null if it has not failed.
  std::exception_ptr error() const noexcept;

  // Its failure is dealt with, and need not reach on_error.
  void dismiss() noexcept;
  void dismiss_if_cancelled() noexcept;  // if its exception is a Cancelled
  void report_now() noexcept;
  // A step has taken the failure over, so even a broken promise is reported: to `sink`, unless the
  // failure has its own.
  void pass_to_step(const std::shared_ptr<const ErrorSink>& sink) noexcept;
  void pass_to_step(const ExecutorHooks& executor) noexcept;  // the same, with its sink

 private:
  friend class FutureState;

  struct CREWPOOL_API Delete {
    void operator()(Failure* failure) const noexcept;
  };

  Outcome outcome_ = Outcome::pending;
  std::unique_ptr<Failure, Delete> failure_;  // null if there was no memory for it
};

}  // namespace crewpool::detail
