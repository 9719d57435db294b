#pragma once

// Running a batch of tasks and waiting for it.

#include <crewpool/compose/completion_queue.hpp>
#include <crewpool/compose/promise.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/platform/on_exit.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <exception>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

namespace crewpool {
namespace detail {

// The bodies in a range are moved if the range was, and copied otherwise.
template <class R>
using BodyIn =
    std::conditional_t<std::is_lvalue_reference_v<R> || std::ranges::view<R>,
                       std::ranges::range_reference_t<R>, std::ranges::range_rvalue_reference_t<R>>;

template <class R>
concept TaskRange = std::ranges::forward_range<R> && Callable<BodyIn<R>>;

template <class R>
using ResultIn = ResultOf<std::decay_t<BodyIn<R>>>;

CREWPOOL_API bool blocks_when_full(const ThreadPool& pool);
CREWPOOL_API Duration time_until(Instant deadline) noexcept;
[[noreturn]] CREWPOOL_API void throw_no_tasks();
[[noreturn]] CREWPOOL_API void throw_no_success_in_time();

// Follows the pool's policy, but waits for room only until the deadline. None once that has passed.
template <class F>
std::optional<Future<ResultOf<std::decay_t<F>>>> submit_by(Instant deadline, ThreadPool& pool,
                                                           F&& body) {
  if (deadline != never) {
    const Duration left = time_until(deadline);
    if (left <= Duration::zero()) return std::nullopt;
    if (blocks_when_full(pool)) {
      auto future = pool.try_submit_for(left, std::forward<F>(body));
      if (future || time_until(deadline) <= Duration::zero()) return future;
      // Refused early, so the pool is shut down, and the plain call will say so.
    }
  }
  return pool.submit(std::forward<F>(body));  // NOLINT(bugprone-use-after-move): refused, so intact
}

// See task/misuse.hpp.
struct BadTasks {
  template <class R>
  BadTasks(const R&) = delete;  // expected a range of callables that take nothing or a stop_token
  template <TaskRange R>
  BadTasks(R&) = delete;  // these tasks cannot be copied: pass their range with std::move
};

}  // namespace detail

/// Runs every task, and returns their settled futures in order. A failure does not stop the others.
/// At the timeout it cancels the unfinished ones; one that is not positive submits nothing. If a
/// task is refused with an exception, it cancels all and throws that. Thread-safe.
template <detail::TaskRange R>
std::vector<Future<detail::ResultIn<R>>> invoke_all(ThreadPool& pool, R&& tasks,
                                                    Duration timeout = Duration::never()) {
  using T = detail::ResultIn<R>;
  const detail::Instant deadline = detail::deadline_in(timeout);
  for (auto&& task : tasks) detail::require_body(task);
  std::vector<Future<T>> futures;
  futures.reserve(static_cast<std::size_t>(std::ranges::distance(tasks)));
  {
    const detail::OnExit cancel_the_rest{[&] {
      // Last first, so that a worker freed by one cancellation does not start the next task.
      for (auto future = futures.rbegin(); future != futures.rend(); ++future) future->cancel();
    }};
    for (auto&& task : tasks) {
      auto future = detail::submit_by(deadline, pool, static_cast<detail::BodyIn<R>&&>(task));
      futures.push_back(future ? std::move(*future) : Promise<T>().get_future());
    }
    for (const Future<T>& future : futures) {
      deadline == detail::never ? future.wait()
                                : void(future.wait_for(detail::time_until(deadline)));
    }
  }
  return futures;
}

/// Returns the result of the first task to succeed, or throws the last exception if all fail.
/// Submits them one at a time, and cancels the rest on every way out. Throws TimedOut at the
/// timeout, and std::invalid_argument if there are no tasks. Thread-safe.
template <detail::TaskRange R>
detail::ResultIn<R> invoke_any(ThreadPool& pool, R&& tasks, Duration timeout = Duration::never()) {
  const detail::Instant deadline = detail::deadline_in(timeout);
  if (std::ranges::empty(tasks)) detail::throw_no_tasks();
  for (auto&& task : tasks) detail::require_body(task);
  CompletionQueue<detail::ResultIn<R>> started;
  const detail::OnExit cancel_the_rest{[&] { started.cancel_all(); }};

  bool out_of_time = false;
  for (auto next = std::ranges::begin(tasks);;) {
    const bool all_started = next == std::ranges::end(tasks);
    auto done = started.poll(all_started ? detail::time_until(deadline) : Duration::zero());
    if (done) {
      try {
        return done->get();
      } catch (...) {
        if (all_started && started.size() == 0) throw;
        continue;
      }
    }
    if (all_started || out_of_time) detail::throw_no_success_in_time();
    auto future = detail::submit_by(deadline, pool, static_cast<detail::BodyIn<R>&&>(*next));
    if (future) {
      started.add(std::move(*future));
      ++next;
    } else {
      out_of_time = true;  // one last look at those that have started
    }
  }
}

/// @cond MISUSE
void invoke_all(ThreadPool&, detail::BadTasks, ...);
void invoke_any(ThreadPool&, detail::BadTasks, ...);
/// @endcond

}  // namespace crewpool
