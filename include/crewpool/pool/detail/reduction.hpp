#pragma once

// How parallel_reduce() splits its range.

#include <crewpool/pool/detail/fork.hpp>
#include <crewpool/pool/parallel_invoke.hpp>
#include <crewpool/task/detail/misuse.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

namespace crewpool::detail {

template <class Combine, class T, class Next>
concept Folds = std::invocable<const Combine&, T, Next> &&
                std::convertible_to<std::invoke_result_t<const Combine&, T, Next>, T>;

template <class R, class T, class Combine>
concept Reducible =
    std::ranges::random_access_range<R> && std::ranges::sized_range<R> && std::copyable<T> &&
    Folds<Combine, T, std::ranges::range_reference_t<R>> && Folds<Combine, T, T>;

// The order of its operations depends only on the number of elements and on sizeof(T). It folds
// blocks as the pieces of a loop, which a worker can leave midway, and combines those in a tree.
template <class Iterator, class T, class Combine>
class Reduction {
 public:
  Reduction(ThreadPool& pool, Iterator elements, const T& identity, const Combine& combine)
      : pool_(pool), elements_(std::move(elements)), identity_(identity), combine_(combine) {}

  T reduce(std::size_t first, std::size_t count) const {
    std::array<std::optional<T>, most_blocks> results;
    const std::size_t blocks = std::min(count, most_blocks);
    const auto start_of = [&](std::size_t block) {
      return first + block * (count / blocks) + std::min(block, count % blocks);
    };
    fork_loop(pool_, blocks, [&](std::size_t begin, std::size_t end) {
      for (std::size_t block = begin; block < end; ++block) {
        const std::size_t start = start_of(block);
        const std::size_t size = start_of(block + 1) - start;
        results[block].emplace(size > longest_fold ? reduce(start, size) : fold(start, size));
      }
    });
    combine_into_first(std::span(results).first(blocks));
    return std::move(*results.front());
  }

 private:
  static constexpr std::size_t stack_budget = 4096;
  static constexpr std::size_t most_blocks =
      std::clamp<std::size_t>(stack_budget / sizeof(T), 4, 256);
  static constexpr std::size_t longest_fold = 65'536;

  T fold(std::size_t first, std::size_t count) const {
    T result = identity_;
    Iterator element = elements_ + static_cast<std::iter_difference_t<Iterator>>(first);
    for (; count > 0; --count, ++element) {
      result = static_cast<T>(std::invoke(combine_, std::move(result), *element));
    }
    return result;
  }

  void combine_into_first(std::span<std::optional<T>> results) const {
    if (results.size() == 1) return;
    const auto later = results.subspan(results.size() / 2);
    const auto left = [&] { combine_into_first(results.first(results.size() / 2)); };
    const auto right = [&] { combine_into_first(later); };
    // Two numbers are combined sooner than a thief could fetch them.
    if (std::is_arithmetic_v<T> || results.size() < 4) {
      left();
      right();
    } else {
      parallel_invoke(pool_, left, right);
    }
    T& result = *results.front();
    result = static_cast<T>(std::invoke(combine_, std::move(result), std::move(*later.front())));
  }

  ThreadPool& pool_;
  Iterator elements_;
  const T& identity_;
  const Combine& combine_;
};

// See task/detail/misuse.hpp.
struct BadReduction {
  template <class F>
  BadReduction(const F&) = delete;  // expected random access, combine(T, element), combine(T, T)
};

}  // namespace crewpool::detail
