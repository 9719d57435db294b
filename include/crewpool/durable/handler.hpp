// What a handler is, and how its jobs are run.
#pragma once

#include <crewpool/durable/job.hpp>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace crewpool::durable {

/// How the jobs of one name are run. Give every replica the same. A plain value.
struct HandlerOptions {
  /// The runs that a job gets before it is dead.
  int attempts = 10;
  /// The wait after a first failure. It doubles each time, and jitter takes off up to half.
  Duration first_delay = std::chrono::seconds(10);
  /// The longest wait after a failure.
  Duration max_delay = std::chrono::hours(1);
  /// A run that takes longer gets a stop request.
  Duration timeout = Duration::never();
  /// The most jobs of this name that run at once, over all replicas.
  std::size_t concurrency = unbounded;
};

/// How a cron job is run. A plain value.
struct ScheduleOptions {
  /// What to do about the instants that passed while no replica could run it.
  MissedRuns missed_runs = MissedRuns::run_once;
  /// Applies to each instant. Retries end at the next instant, unless under `catch_up`.
  HandlerOptions handler{};
  /// As NewJob::priority. Raise it so that an instant does not wait behind a backlog.
  int priority = 0;
};

/// Callable with a `const Job&`, and maybe a std::stop_token after it. If it returns a Future, the
/// run ends when that settles.
template <class F>
concept Handler =
    std::move_constructible<F> &&
    (std::invocable<F&, const Job&> || std::invocable<F&, const Job&, const std::stop_token&>);

namespace detail {

// For catch (...). A null error would mean success, and std::current_exception() is null for what
// another language throws.
inline std::exception_ptr caught() {
  const std::exception_ptr error = std::current_exception();
  return error ? error : std::make_exception_ptr(std::runtime_error("not a C++ exception"));
}

using Completion = std::function<void(const std::exception_ptr&)>;
// Awaits the future of an async handler. Cancelling its result cancels that future.
using Awaiting = std::function<Future<void>(Completion)>;

struct AnyHandler {
  // Its result is empty unless the handler is async.
  std::function<Awaiting(const Job&, const std::stop_token&)> call;
  bool takes_stop_token = false;
};

template <class Result>
Future<void> await_handler(Result result, Completion done) {
  std::exception_ptr error;
  try {
    co_await std::move(result);
  } catch (...) {
    error = caught();
  }
  done(error);
}

template <Handler F>
AnyHandler erase_handler(F handler) {
  constexpr bool takes_stop_token = std::invocable<F&, const Job&, const std::stop_token&>;
  if constexpr (requires { handler == nullptr; } && !std::is_empty_v<F>) {
    if (handler == nullptr) return {};
  }
  auto call = [body = std::make_shared<F>(std::move(handler))](
                  const Job& job, const std::stop_token& stop) -> Awaiting {
    const auto invoke = [&]() -> decltype(auto) {
      if constexpr (takes_stop_token) {
        return std::invoke(*body, job, stop);
      } else {
        return std::invoke(*body, job);
      }
    };
    using Result = decltype(invoke());
    if constexpr (std::derived_from<Result, FutureBase>) {
      return [result = std::make_shared<Result>(invoke())](Completion done) {
        return await_handler(std::move(*result), std::move(done));
      };
    } else {
      static_cast<void>(invoke());
      return {};
    }
  };
  return {std::move(call), takes_stop_token};
}

}  // namespace detail
}  // namespace crewpool::durable
