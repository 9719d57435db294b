#pragma once

#include <crewpool/future/detail/call_job.hpp>
#include <crewpool/future/detail/input.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/schedule/detail/scheduler_handle.hpp>

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace crewpool {
namespace detail {
class Retry;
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
  friend class detail::Retry;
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
  /// Whether an error is worth another attempt. With none, all are. It runs where the attempt ends.
  std::function<bool(const std::exception_ptr&)> retry_if{};
  /// An attempt that takes longer is cancelled, and fails with TimedOut.
  Duration attempt_timeout = Duration::never();
  /// The same for the whole call. It does not begin a wait that would pass this.
  Duration total_timeout = Duration::never();
  /// Where to count, if anywhere.
  std::shared_ptr<RetryCounter> counter{};
};

namespace detail {

// The state of one call of retry(). It listens to one future at a time: an attempt or a timer. It
// finishes only when every attempt has, so they may all refer to its body.
class CREWPOOL_API Retry : public FutureState, Listener {
 public:
  // Takes over a reference, also when it throws.
  void begin();

 protected:
  Retry(Ref<ExecutorHooks> executor, Scheduler& scheduler, RetryOptions options,
        bool attempts_may_overlap);

  virtual Task make_attempt(Ref<ExecutorHooks> executor, Ref<FutureState>& attempt) = 0;
  virtual Result relay(FutureState& attempt) noexcept = 0;
  virtual void drop_body() noexcept = 0;

 private:
  using Next = void (Retry::*)() noexcept;

  void notify() noexcept final;
  void list_inputs(Inputs& inputs) final;
  Ref<FutureState> input_to_cancel() noexcept final { return input_.get_if_cancellable(); }
  bool withdraw() noexcept final;

  void await(Ref<FutureState> input, Event event, Next next) noexcept;
  void follow_attempt(Ref<FutureState> attempt) noexcept;
  void after_attempt() noexcept;
  bool is_worth_retrying(const std::exception_ptr& error) const;
  Ref<FutureState> start_back_off() noexcept;
  void after_back_off() noexcept;
  void attempt_again() noexcept;
  void fail(std::exception_ptr error) noexcept;
  void conclude() noexcept;
  void count_failure() noexcept;
  void finish_after_attempts() noexcept;
  Ref<FutureState> take_unfinished() noexcept;

  const Ref<ExecutorHooks> executor_;
  const SchedulerHandle scheduler_;
  const Context context_ = Context::current();
  const RetryOptions options_;
  const Instant deadline_;
  const bool attempts_may_overlap_;
  Atomic<bool> is_counted_{false};  // as a failure; relaxed: it guards no data

  // These belong to whichever thread its listener runs on.
  Input input_;
  Next next_ = nullptr;
  Result result_;  // of the last attempt
  int attempts_ = 1;
  double delay_;  // in nanoseconds

  LockedWord lock_;                           // guards `unfinished_`
  std::vector<Ref<FutureState>> unfinished_;  // attempts that timed out, and may still be running
};

template <class F>
struct Attempt {
  decltype(auto) operator()()
    requires(!TakesStopToken<F>)
  {
    return invoke_body<Calls::repeatedly>(body);
  }
  decltype(auto) operator()(const std::stop_token& stop)
    requires TakesStopToken<F>
  {
    return invoke_body<Calls::repeatedly>(body, std::stop_token(stop));
  }

  F& body;
};

template <class F, class T = BodyValue<Attempt<F>>>
class RetryOf final : public Holding<T, Retry> {
 public:
  RetryOf(Ref<ExecutorHooks> executor, Scheduler& scheduler, RetryOptions options, F body)
      : Holding<T, Retry>(std::move(executor), scheduler, std::move(options),
                          Invocable<const F> || Invocable<const F, std::stop_token>),
        body_(std::move(body)) {}

 private:
  Task make_attempt(Ref<ExecutorHooks> executor, Ref<FutureState>& attempt) override {
    Future<T> future;
    Task job = make_job<ExecutorJob>(Attempt<F>{*body_}, future, std::move(executor));
    attempt = FutureAccess::take_state(future);
    return job;
  }
  Result relay(FutureState& attempt) noexcept override { return this->store_result_from(attempt); }
  void drop_body() noexcept override { body_.reset(); }

  std::optional<F> body_;
};

}  // namespace detail

/// Runs `body` on `executor` until it succeeds, with growing waits between the attempts, and no
/// thread held meanwhile. It fails with the last error, and never retries a cancellation.
/// Cancelling it cancels the attempt or the wait, and cancel_and_wait() waits for every attempt.
/// The first attempt is submitted like any task, and throws what that throws. A bad option throws
/// std::invalid_argument. Thread-safe.
template <Executor E, Callable F>
Future<detail::BodyValue<detail::Attempt<F>>> retry(E& executor, Scheduler& scheduler, F body,
                                                    RetryOptions options = {}) {
  detail::require_body(body);
  auto* state = new detail::RetryOf<F>(detail::ExecutorAccess::hooks(executor), scheduler,
                                       std::move(options), std::move(body));
  Future<detail::BodyValue<detail::Attempt<F>>> future{detail::Ref<detail::FutureState>(state)};
  state->begin();
  return future;
}

}  // namespace crewpool
