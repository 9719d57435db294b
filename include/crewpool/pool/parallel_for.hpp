#pragma once

#include <crewpool/platform/export.hpp>
#include <crewpool/pool/detail/fork.hpp>
#include <crewpool/pool/thread_pool.hpp>
#include <crewpool/task/detail/misuse.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ranges>
#include <type_traits>
#include <utility>

namespace crewpool {

namespace detail {

[[noreturn]] CREWPOOL_API void throw_first_out_of_range(std::intmax_t first);

// In blocks of a constant length, which compilers unroll whole if they can vectorise the body.
template <class Index, class F>
[[gnu::always_inline]] inline void for_each_index(Index next, std::size_t count, const F& body) {
  constexpr std::size_t block = 64;
  const auto run = [&](std::size_t length) {
    for (std::size_t i = 0; i < length; ++i) static_cast<void>(body(next++));
  };
  for (; count >= block; count -= block) run(block);
  run(count);
}

// See task/detail/misuse.hpp.
struct BadIndexLoop {
  template <class F>
  BadIndexLoop(const F&) = delete;  // expected integer bounds, and a body(index), not mutable
};
struct BadRangeLoop {
  template <class F>
  BadRangeLoop(const F&) = delete;  // expected random access, and a body(element), not mutable
};

}  // namespace detail

/// Calls `body(i)` for each i from `first` up to `last`, on the caller and on the pool's workers,
/// and returns when all calls have. The first exception stops the loop and is rethrown.
///
/// It can nest, and never waits for room: on a busy pool the caller does the work. Throws Cancelled
/// if the calling task is cancelled meanwhile, Rejected if the pool is shut down and the caller is
/// not one of its workers, and std::invalid_argument if the type of `last` cannot hold `first`.
/// Thread-safe; many threads call `body` at once.
template <std::integral First, std::integral Last, class F>
  requires std::invocable<const F&, Last>
void parallel_for(ThreadPool& pool, First first, Last last, const F& body) {
  using Unsigned = std::make_unsigned_t<Last>;
  if (std::cmp_greater_equal(first, last)) return;
  if (!std::in_range<Last>(first))
    detail::throw_first_out_of_range(static_cast<std::intmax_t>(first));
  const auto start = static_cast<Unsigned>(first);
  const auto count = static_cast<Unsigned>(static_cast<Unsigned>(last) - start);
  detail::fork_loop(pool, count, [&body, start](std::size_t begin, std::size_t end) {
    detail::for_each_index(static_cast<Last>(start + begin), end - begin, body);
  });
}

/// The same for each element of a range.
template <std::ranges::random_access_range R, class F>
  requires std::ranges::sized_range<R> &&
           std::invocable<const F&, std::ranges::range_reference_t<R>>
void parallel_for(ThreadPool& pool, R&& range, const F& body) {
  const auto visit = [&body, start = std::ranges::begin(range)](auto i) {
    static_cast<void>(std::invoke(body, start[i]));
  };
  parallel_for(pool, 0, std::ranges::distance(range), visit);
}

/// @cond MISUSE
template <std::integral First, std::integral Last, class F>
  requires std::invocable<const F&, Last> && detail::ReturnsAFuture<const F&, Last>
void parallel_for(ThreadPool&, First, Last, const F&) = delete;  // would not wait for a future
template <std::ranges::random_access_range R, class F>
  requires std::ranges::sized_range<R> &&
               std::invocable<const F&, std::ranges::range_reference_t<R>> &&
               detail::ReturnsAFuture<const F&, std::ranges::range_reference_t<R>>
void parallel_for(ThreadPool&, R&&, const F&) = delete;  // would not wait for a future
void parallel_for(ThreadPool&, detail::Ignored, detail::Ignored, detail::BadIndexLoop);
void parallel_for(ThreadPool&, detail::Ignored, detail::BadRangeLoop);
/// @endcond

}  // namespace crewpool
