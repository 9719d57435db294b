#pragma once

#include <crewpool/pool/parallel_invoke.hpp>
#include <crewpool/task/misuse.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <iterator>
#include <ranges>
#include <utility>

namespace crewpool {

namespace detail {

// Quicksort, which leaves short ranges to std::ranges::sort. It also leaves it those whose pivots
// keep failing, and so takes n log n comparisons at worst.
template <class Iterator, class Less>
class Quicksort {
 public:
  Quicksort(ThreadPool& pool, const Less& less) : pool_(pool), less_(less) {}

  void sort(Iterator first, Iterator last, int splits_left) const {
    constexpr std::iter_difference_t<Iterator> short_range = 512;
    if (last - first <= short_range || splits_left == 0) {
      std::ranges::sort(first, last, std::cref(less_));
      return;
    }
    const Iterator pivot = partition(first, last);
    parallel_invoke(
        pool_, [&] { sort(first, pivot, splits_left - 1); },
        [&] { sort(pivot + 1, last, splits_left - 1); });
  }

 private:
  Iterator median(Iterator a, Iterator b, const Iterator& c) const {
    if (less_(*b, *a)) std::swap(a, b);
    if (!less_(*c, *b)) return b;
    return less_(*c, *a) ? a : c;
  }

  // Returns where the pivot ends up. Both scans stop at its equals, so those are split evenly.
  Iterator partition(const Iterator& first, const Iterator& last) const {
    const auto step = (last - first) / 9;
    const auto sample = [&](const Iterator& at) { return median(at, at + step, at + 2 * step); };
    const Iterator pivot =
        median(sample(first), sample(first + 3 * step), sample(first + 6 * step));
    if (pivot != first) std::ranges::iter_swap(first, pivot);

    Iterator low = first + 1;
    Iterator high = last - 1;
    for (;; ++low, --high) {
      while (low <= high && less_(*low, *first)) ++low;
      while (low <= high && less_(*first, *high)) --high;
      if (low >= high) break;
      std::ranges::iter_swap(low, high);
    }
    if (high != first) std::ranges::iter_swap(first, high);
    return high;
  }

  ThreadPool& pool_;
  const Less& less_;
};

// See task/misuse.hpp.
struct BadSort {
  template <class R>
  BadSort(const R&) = delete;  // expected random access to elements that it can move and compare
};

}  // namespace detail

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
