#pragma once

#include <crewpool/pool/detail/quicksort.hpp>
#include <crewpool/pool/parallel_invoke.hpp>
#include <crewpool/task/detail/misuse.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <iterator>
#include <ranges>
#include <utility>

namespace crewpool {

/// Sorts `range` in place, as std::ranges::sort does: equal elements may change their order.
///
/// It throws as parallel_invoke() does, and then leaves the elements in no particular state.
/// Thread-safe; many threads call `compare` and `project`, and move different elements, at once.
template <std::ranges::random_access_range R, class Compare = std::ranges::less,
          class Project = std::identity>
  requires std::sortable<std::ranges::iterator_t<R>, Compare, Project>
void parallel_sort(ThreadPool& pool, R&& range, Compare compare = {}, Project project = {}) {
  const auto less = [&](auto&& a, auto&& b) -> bool {
    return std::invoke(compare, std::invoke(project, a), std::invoke(project, b));
  };
  const auto first = std::ranges::begin(range);
  const auto count = std::ranges::distance(range);
  const detail::Quicksort<std::ranges::iterator_t<R>, decltype(less)> quicksort(pool, less);
  const int splits = 2 * std::bit_width(static_cast<std::size_t>(count));
  // As one piece, so that a short range meets the same checks as a long one.
  parallel_invoke(pool, [&] { quicksort.sort(first, first + count, splits); });
}

/// @cond MISUSE
void parallel_sort(ThreadPool&, detail::BadSort, ...);
/// @endcond

}  // namespace crewpool
