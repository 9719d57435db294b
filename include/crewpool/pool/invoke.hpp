#pragma once

// Running a batch of tasks and waiting for it.

#include <crewpool/future/completion_queue.hpp>
#include <crewpool/future/detail/wait.hpp>
#include <crewpool/future/promise.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/platform/on_exit.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <deque>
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
concept TaskRange = std::ranges::input_range<R> && Callable<BodyIn<R>>;

template <class R>
using ResultIn = BodyValue<BodyIn<R>>;

// Walks the range once, and checks every body before any is submitted. A container's bodies are
// left where they are until then. Whatever a view yields may be gone by its next step.
template <class R>
auto checked_bodies(R& tasks) {
  if constexpr (std::ranges::view<std::remove_cvref_t<R>> || !std::ranges::forward_range<R> ||
                !std::is_lvalue_reference_v<std::ranges::range_reference_t<R>>) {
    std::deque<std::decay_t<BodyIn<R>>> bodies;
    for (auto&& task : tasks) require_body(bodies.emplace_back(static_cast<BodyIn<R>&&>(task)));
    return std::move(bodies) | std::views::as_rvalue;
  } else {
    std::vector<std::remove_reference_t<BodyIn<R>>*> bodies;
    for (auto& task : tasks) require_body(*bodies.emplace_back(std::addressof(task)));
    return std::move(bodies) | std::views::transform([](auto* body) -> BodyIn<R> {
             return static_cast<BodyIn<R>>(*body);
           });
  }
}

CREWPOOL_API bool blocks_when_full(const ThreadPool& pool);
CREWPOOL_API Duration time_until(Instant deadline) noexcept;
[[noreturn]] CREWPOOL_API void throw_no_tasks();
[[noreturn]] CREWPOOL_API void throw_no_success_in_time();

// Follows the pool's policy, but waits for room only until the deadline. None once that has passed.
template <class F>
std::optional<Future<BodyValue<F>>> submit_by(Instant deadline, ThreadPool& pool, F&& body) {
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

template <class T>
Future<T> cancelled_future() {
  Promise<T> promise;
  promise.cancel();
  return promise.get_future();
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
  auto bodies = detail::checked_bodies<R>(tasks);
  std::vector<Future<T>> futures;
  futures.reserve(bodies.size());
  const auto cancel_the_rest = [&] {
    // Last first, so that a worker freed by one cancellation does not start the next task.
    for (Future<T>& future : futures | std::views::reverse) future.cancel();
  };
  try {
    for (auto&& body : bodies) {
      auto future = detail::submit_by(deadline, pool, std::forward<decltype(body)>(body));
      futures.push_back(future ? std::move(*future) : detail::cancelled_future<T>());
    }
  } catch (...) {
    cancel_the_rest();
    throw;
  }
  detail::CancellableWait wait(cancel_the_rest);
  for (const Future<T>& future : futures) {
    deadline == detail::never ? future.wait() : void(future.wait_for(detail::time_until(deadline)));
  }
  const bool was_cancelled = wait.end();
  cancel_the_rest();
  if (!was_cancelled) return futures;
  for (Future<T>& future : futures) future.cancel_and_wait();
  wait.deliver();
}

/// Returns the result of the first task to succeed, or throws the last exception if all fail.
/// Submits them one at a time, and cancels the rest on every way out. Throws TimedOut at the
/// timeout, and std::invalid_argument if there are no tasks. Thread-safe.
template <detail::TaskRange R>
detail::ResultIn<R> invoke_any(ThreadPool& pool, R&& tasks, Duration timeout = Duration::never()) {
  const detail::Instant deadline = detail::deadline_in(timeout);
  auto bodies = detail::checked_bodies<R>(tasks);
  if (bodies.empty()) detail::throw_no_tasks();
  CompletionQueue<detail::ResultIn<R>> started(detail::FutureSet::Mode::race);
  const auto cancel_the_rest = [&] { started.cancel_all(); };
  const detail::OnExit on_every_way_out{cancel_the_rest};
  detail::CancellableWait wait(cancel_the_rest);
  bool out_of_time = false;
  for (auto next = bodies.begin(); !wait.cancelled();) {
    const bool all_started = next == bodies.end();
    auto done = started.poll(all_started ? detail::time_until(deadline) : Duration::zero());
    if (done && wait.cancelled()) {
      done->cancel_and_wait();
    } else if (done) {
      try {
        return done->get();
      } catch (...) {
        if (all_started && started.size() == 0) throw;
      }
    } else if (all_started || out_of_time) {
      detail::throw_no_success_in_time();
    } else if (auto future = detail::submit_by(deadline, pool, *next)) {
      started.add(std::move(*future));
      ++next;
    } else {
      out_of_time = true;  // one last look at those that have started
    }
  }
  wait.end();
  cancel_the_rest();
  while (auto left = started.poll()) left->cancel_and_wait();
  wait.deliver();
}

/// @cond MISUSE
void invoke_all(ThreadPool&, detail::BadTasks, ...);
void invoke_any(ThreadPool&, detail::BadTasks, ...);
/// @endcond

}  // namespace crewpool
