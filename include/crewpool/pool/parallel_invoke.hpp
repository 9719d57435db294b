#pragma once

#include <crewpool/pool/detail/fork.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <concepts>
#include <cstddef>

namespace crewpool {

namespace detail {

// Runs the pieces of `fork` from `index` on, which are given.
template <class First, class... Rest>
[[gnu::always_inline]] inline void invoke_from(ThreadPool& pool, Fork& fork, std::size_t index,
                                               First& first, Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    static_cast<void>(first());
  } else if (run_before_the_rest(pool, fork, index, [&] { static_cast<void>(first()); })) {
    invoke_from(pool, fork, index + 1, rest...);
  }
}

}  // namespace detail

/// Calls each of `pieces` once, on the caller or on an idle worker, and returns when all have. What
/// they return is dropped. The first exception stops those that have not begun, and is rethrown.
///
/// It can nest, never waits for room, and copies no piece. Throws Cancelled if the calling task is
/// cancelled before the last piece has begun, Rejected if the pool is shut down and the caller is
/// not one of its workers, and std::invalid_argument for an empty piece. Thread-safe.
template <class... F>
  requires(std::invocable<F&> && ...)
void parallel_invoke(ThreadPool& pool, F&&... pieces) {
  if constexpr (sizeof...(F) > 0) {
    (detail::require_body(pieces), ...);
    const auto by_number = [&](std::size_t begin, std::size_t end) {
      std::size_t i = 0;
      ((begin <= i && i < end ? static_cast<void>(pieces()) : void(), ++i), ...);
    };
    detail::Fork fork(detail::Fork::Kind::invoke, sizeof...(F), by_number);
    if constexpr (sizeof...(F) == 1) {
      detail::run_fork(pool, fork, 0);
    } else {
      detail::invoke_from(pool, fork, 0, pieces...);
    }
  }
}

/// @cond MISUSE
template <class... F>
  requires(std::invocable<F&> && ...) && (detail::ReturnsAFuture<F&> || ...)
void parallel_invoke(ThreadPool&, F&&...) = delete;  // would not wait for a future
template <class... F>
  requires(!std::invocable<F&> || ...)
void parallel_invoke(ThreadPool&, F&&...) = delete;  // expected pieces that take no argument
/// @endcond

}  // namespace crewpool
