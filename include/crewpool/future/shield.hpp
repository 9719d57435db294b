#pragma once

// Futures that take another's result, but keep their cancellation to themselves.

#include <crewpool/future/detail/follower.hpp>
#include <crewpool/future/detail/holding.hpp>
#include <crewpool/future/future.hpp>

#include <type_traits>
#include <utility>

namespace crewpool {

/// The same result, but cancelling it, or a timeout on it, leaves `input` running. An exception
/// that `input` then ends with goes to `on_error`. A future with no state throws std::future_error.
/// Thread-safe.
template <class T>
Future<T> shield(Future<T> input) {
  if (!input.valid()) detail::throw_no_state();
  return detail::FollowerOf<T, detail::Following::takes>::of(
      std::make_shared<Future<T>>(std::move(input)));
}

/// @cond DEFINITIONS
template <class T>
Future<T> SharedFuture<T>::future() const
  requires(std::is_void_v<T> || std::is_copy_constructible_v<T>)
{
  if (!future_) detail::throw_no_state();
  return detail::FollowerOf<T, detail::Following::copies>::of(future_);
}
/// @endcond

}  // namespace crewpool
