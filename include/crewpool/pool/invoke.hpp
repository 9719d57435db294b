#pragma once

// Running a batch of tasks and waiting for it.

#include <crewpool/future/completion_queue.hpp>
#include <crewpool/future/detail/wait.hpp>
#include <crewpool/future/promise.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/platform/on_exit.hpp>
#include <crewpool/pool/detail/batch.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <exception>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

namespace crewpool {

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
