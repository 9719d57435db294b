#pragma once

#include <crewpool/compose/input.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ranges>
#include <type_traits>
#include <utility>

namespace crewpool {

namespace detail {

// Calls `stretch(begin, end)` for stretches that together cover 0 to `count` once.
CREWPOOL_API void for_stretches(ThreadPool& pool, std::size_t count,
                                const std::function<void(std::size_t, std::size_t)>& stretch);

[[noreturn]] CREWPOOL_API void throw_first_out_of_range(std::intmax_t first);

// See task/misuse.hpp.
template <class F, class Arg>
concept ReturnsAFuture = AnyFuture<std::invoke_result_t<const F&, Arg>>;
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
/// It can nest, and never waits for room: on a busy pool the caller does the work. Throws Rejected
/// if the pool is shut down, unless the caller is one of its workers, and std::invalid_argument if
/// the type of `last` cannot hold `first`. Thread-safe; many threads call `body` at once.
template <std::integral First, std::integral Last, class F>
  requires std::invocable<const F&, Last>
void parallel_for(ThreadPool& pool, First first, Last last, const F& body) {
  using Unsigned = std::make_unsigned_t<Last>;
  if (std::cmp_greater_equal(first, last)) return;
  if (!std::in_range<Last>(first))
    detail::throw_first_out_of_range(static_cast<std::intmax_t>(first));
  const auto start = static_cast<Unsigned>(first);
  const auto count = static_cast<Unsigned>(static_cast<Unsigned>(last) - start);
  detail::for_stretches(pool, count, [&body, start](std::size_t begin, std::size_t end) {
    const auto stop = static_cast<Last>(start + end);
    for (auto i = static_cast<Last>(start + begin); i < stop; ++i) body(Last{i});
  });
}

/// The same for each element of a range.
template <std::ranges::random_access_range R, class F>
  requires std::ranges::sized_range<R> &&
           std::invocable<const F&, std::ranges::range_reference_t<R>>
void parallel_for(ThreadPool& pool, R&& range, const F& body) {
  parallel_for(pool, 0, std::ranges::distance(range),
               [&body, start = std::ranges::begin(range)](auto i) { body(start[i]); });
}

/// @cond MISUSE
template <std::integral First, std::integral Last, class F>
  requires std::invocable<const F&, Last> && detail::ReturnsAFuture<F, Last>
void parallel_for(ThreadPool&, First, Last, const F&) = delete;  // would not wait for a future
template <std::ranges::random_access_range R, class F>
  requires std::ranges::sized_range<R> &&
               std::invocable<const F&, std::ranges::range_reference_t<R>> &&
               detail::ReturnsAFuture<F, std::ranges::range_reference_t<R>>
void parallel_for(ThreadPool&, R&&, const F&) = delete;  // would not wait for a future
void parallel_for(ThreadPool&, detail::Ignored, detail::Ignored, detail::BadIndexLoop);
void parallel_for(ThreadPool&, detail::Ignored, detail::BadRangeLoop);
/// @endcond

}  // namespace crewpool
