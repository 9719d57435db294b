#pragma once

// What invoke_all() and invoke_any() share.

#include <crewpool/future/completion_queue.hpp>
#include <crewpool/future/detail/wait.hpp>
#include <crewpool/future/promise.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/platform/on_exit.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <deque>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

namespace crewpool::detail {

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

// See task/detail/misuse.hpp.
struct BadTasks {
  template <class R>
  BadTasks(const R&) = delete;  // expected a range of callables that take nothing or a stop_token
  template <TaskRange R>
  BadTasks(R&) = delete;  // these tasks cannot be copied: pass their range with std::move
};

}  // namespace crewpool::detail
