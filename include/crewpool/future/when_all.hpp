#pragma once

#include <crewpool/future/detail/combinator.hpp>
#include <crewpool/future/detail/gather.hpp>

#include <array>
#include <tuple>
#include <vector>

namespace crewpool {

/// Settles once every future has, with their values in order: a Future<std::vector<T>>, or a
/// Future<void> for void. If any failed, it has the first of their exceptions, and the others go to
/// `on_error`. Cancelling it cancels them all. A future with no state throws std::future_error.
/// Thread-safe, but it uses up the futures.
template <class T>
auto when_all(std::vector<Future<T>>&& futures) {
  return detail::combine_range<detail::GatherVector<T>>(futures);
}

/// The same for any other range of futures, which it walks once and leaves without their states.
template <detail::FutureRange R>
auto when_all(R&& futures) {
  return detail::combine_range<detail::GatherVector<detail::ValueIn<R>>>(futures);
}

/// The same for futures of different types, as a std::tuple. Void stands there as std::monostate.
template <class... Ts>
  requires(sizeof...(Ts) > 0)
Future<std::tuple<detail::Element<Ts>...>> when_all(Future<Ts>... futures) {
  return detail::start_combinator<detail::GatherTuple<Ts...>>(
      std::array<FutureBase*, sizeof...(Ts)>{&futures...});
}

/// @cond MISUSE
void when_all(detail::BadFutures, ...);
/// @endcond

}  // namespace crewpool
