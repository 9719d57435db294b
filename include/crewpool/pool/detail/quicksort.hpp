#pragma once

// How parallel_sort() splits its range.

#include <crewpool/pool/parallel_invoke.hpp>
#include <crewpool/task/detail/misuse.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <ranges>
#include <utility>

namespace crewpool::detail {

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

// See task/detail/misuse.hpp.
struct BadSort {
  template <class R>
  BadSort(const R&) = delete;  // expected random access to elements that it can move and compare
};

}  // namespace crewpool::detail
