#pragma once

#include <crewpool/future/continuation.hpp>
#include <crewpool/future/coroutine.hpp>
#include <crewpool/future/promise.hpp>
#include <crewpool/schedule/scheduler_handle.hpp>

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

namespace crewpool {
namespace detail {
class RetryPlan;
}

/// The counts of the calls of retry() that were given one RetryCounter. A plain value.
struct RetryStats {
  std::uint64_t calls = 0;     ///< Those that have made their first attempt.
  std::uint64_t retries = 0;   ///< Attempts after the first.
  std::uint64_t failures = 0;  ///< Calls that gave up on an error.
};

/// Counts calls of retry(). Thread-safe.
class RetryCounter {
 public:
  /// Its counts so far.
  RetryStats stats() const noexcept {
    return {calls_.load(detail::relaxed), retries_.load(detail::relaxed),
            failures_.load(detail::relaxed)};
  }

 private:
  friend class detail::RetryPlan;
  detail::Atomic<std::uint64_t> calls_{0};  // all are relaxed: they guard no data
  detail::Atomic<std::uint64_t> retries_{0};
  detail::Atomic<std::uint64_t> failures_{0};
};

/// How to retry(). A plain value.
struct RetryOptions {
  /// The first one included. At least 1.
  int attempts = 3;
  /// The wait after the first failure.
  Duration first_delay = std::chrono::milliseconds(100);
  /// Each wait is this many times the one before. At least 1.
  double factor = 2;
  /// No wait is longer.
  Duration max_delay = std::chrono::seconds(30);
  /// Each wait is shortened at random, by up to this share of it. From 0 to 1.
  double jitter = 0.5;
  /// Whether an error is worth another attempt. With none, all are.
  std::function<bool(const std::exception_ptr&)> retry_if{};
  /// An attempt that takes longer is cancelled, and fails with TimedOut.
  Duration attempt_timeout = Duration::never();
  /// The same for all attempts and waits together. It does not begin a wait that would pass this.
  Duration total_timeout = Duration::never();
  /// Where to count, if anywhere.
  std::shared_ptr<RetryCounter> counter{};
};

namespace detail {

// The decisions of one call of retry().
class CREWPOOL_API RetryPlan {
 public:
  RetryPlan(Ref<ExecutorHooks> executor, Scheduler& scheduler, RetryOptions options);

  void submit_first(Task job, const FutureBase& attempt);
  void begin_retry(const FutureBase& attempt);
  // The wait before the next attempt. Rethrows `error` if there is to be none.
  SleepAwaiter back_off_after(const std::exception_ptr& error);
  [[noreturn]] void give_up(const std::exception_ptr& error);

  // As an Executor, for later attempts, which are steps.
  void execute(Task task) { executor_->resume(task); }
  Ref<ExecutorHooks> crewpool_hooks() const noexcept { return another_ref(*executor_); }

 private:
  void limit(const FutureBase& attempt);

  Ref<ExecutorHooks> executor_;
  SchedulerHandle scheduler_;
  RetryOptions options_;
  Instant deadline_;
  int attempts_ = 1;
  double delay_;  // in nanoseconds
};

// An attempt that has timed out may still be running when the next one starts. Unless the body is
// const, the next one waits for `ended`.
template <class F>
struct Attempt {
  static constexpr bool may_overlap = Invocable<const F> || Invocable<const F, std::stop_token>;

  decltype(auto) operator()()
    requires(!TakesStopToken<F>)
  {
    return invoke_body<Calls::repeatedly>(*body);
  }
  decltype(auto) operator()(std::stop_token stop)
    requires TakesStopToken<F>
  {
    return invoke_body<Calls::repeatedly>(*body, std::move(stop));
  }

  static Attempt of(std::shared_ptr<F> body, Future<void>& ended) {
    Attempt attempt{std::nullopt, std::move(body)};
    if constexpr (!may_overlap) ended = attempt.until_gone.emplace().get_future();
    return attempt;
  }

  std::optional<Promise<void>> until_gone;
  std::shared_ptr<F> body;
};

// GCC takes a coroutine's frame for an external type, even if its template's arguments are local.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
template <class T, class F>
Future<T> retry_after(Future<T> attempt, Future<void> ended, std::shared_ptr<F> body,
                      RetryPlan plan) {
  for (;;) {
    std::exception_ptr error;
    try {
      co_return co_await attempt;
    } catch (const Cancelled& cancelled) {
      if (attempt.cancelled()) throw Cancelled(cancelled.what());  // it passes on, as in a chain
      throw;
    } catch (...) {
      error = caught();
    }
    SleepAwaiter back_off = plan.back_off_after(error);
    try {
      co_await back_off;
    } catch (const Cancelled&) {
      plan.give_up(error);  // if this call was cancelled instead, nobody sees that
    }
    if (ended.valid()) co_await std::move(ended).recover(plan, [](const std::exception_ptr&) {});
    attempt = ready_future().then(plan, Attempt<F>::of(body, ended));
    plan.begin_retry(attempt);
  }
}
#pragma GCC diagnostic pop

}  // namespace detail

/// Runs `body` on `executor` until it succeeds, with growing waits between the attempts, and no
/// thread held meanwhile. It fails with the last error, and never retries a cancellation.
/// Cancelling it cancels the attempt or the wait. The first attempt is submitted like any task, and
/// throws what that throws. A bad option throws std::invalid_argument. Thread-safe.
template <Executor E, Callable F>
Future<detail::BodyValue<detail::Attempt<F>>> retry(E& executor, Scheduler& scheduler, F body,
                                                    RetryOptions options = {}) {
  detail::require_body(body);
  detail::RetryPlan plan(detail::ExecutorAccess::hooks(executor), scheduler, std::move(options));
  auto shared = std::make_shared<F>(std::move(body));
  Future<void> ended;
  Future<detail::BodyValue<detail::Attempt<F>>> first;
  Task job = detail::make_job<detail::ExecutorJob>(detail::Attempt<F>::of(shared, ended), first,
                                                   plan.crewpool_hooks());
  plan.submit_first(std::move(job), first);
  return detail::retry_after(std::move(first), std::move(ended), std::move(shared),
                             std::move(plan));
}

}  // namespace crewpool
