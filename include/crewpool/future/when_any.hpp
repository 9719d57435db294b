#pragma once

#include <crewpool/future/detail/combinator.hpp>
#include <crewpool/future/detail/race.hpp>

#include <array>
#include <concepts>
#include <cstddef>

namespace crewpool {

/// The future that settled first, by its position, and its value. Void stands as std::monostate. A
/// plain value.
template <class T>
struct Winner {
  std::size_t index;         ///< Its position among the futures.
  detail::Element<T> value;  ///< A reference stands as std::reference_wrapper.
};

/// Settles as the first of the futures does, with its value, exception or cancellation, and cancels
/// the others. Cancelling it cancels them all. It walks the range once. An empty one throws
/// std::invalid_argument, and a future with no state std::future_error. Thread-safe, but it uses up
/// the futures.
template <detail::FutureRange R>
auto when_any(R&& futures) {
  return detail::combine_range<detail::RaceOf<detail::ValueIn<R>>>(futures);
}

/// The same for futures of one type that are passed one by one.
template <class T, std::derived_from<Future<T>>... Others>
Future<Winner<T>> when_any(Future<T> first, Others... others) {
  return detail::start_combinator<detail::RaceOf<T>>(
      std::array<FutureBase*, 1 + sizeof...(Others)>{&first, &others...});
}

/// @cond MISUSE
void when_any(detail::BadFutures, ...);
/// @endcond

}  // namespace crewpool
