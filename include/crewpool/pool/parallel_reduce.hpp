#pragma once

#include <crewpool/pool/detail/fork.hpp>
#include <crewpool/pool/detail/reduction.hpp>
#include <crewpool/pool/parallel_invoke.hpp>
#include <crewpool/task/detail/misuse.hpp>

#include <concepts>
#include <cstddef>
#include <iterator>
#include <ranges>
#include <type_traits>
#include <utility>

namespace crewpool {

/// Combines the elements of `range`, from left to right but in any grouping. `combine` must be
/// associative, and takes a T and either an element or another T. `identity` is used many times, so
/// it must change nothing that it is combined with. An empty range gives `identity`.
///
/// The grouping does not depend on the pool, so floating-point sums give the same bits on any
/// number of threads. It throws as parallel_for() does. Thread-safe; many threads call `combine` at
/// once.
template <class R, class T, class Combine>
  requires detail::Reducible<R, T, Combine>
[[nodiscard]] T parallel_reduce(ThreadPool& pool, R&& range, T identity, Combine combine) {
  const auto count = static_cast<std::size_t>(std::ranges::distance(range));
  if (count == 0) return identity;
  return detail::Reduction(pool, std::ranges::begin(range), identity, combine).reduce(0, count);
}

/// @cond MISUSE
void parallel_reduce(ThreadPool&, detail::Ignored, detail::Ignored, detail::BadReduction);
/// @endcond

}  // namespace crewpool
