#pragma once

// Future::with_timeout.

#include <crewpool/future/future.hpp>
#include <crewpool/schedule/scheduler.hpp>

namespace crewpool {
namespace detail {

CREWPOOL_API void start_timeout(FutureState& target, Scheduler& scheduler, Duration limit);

}  // namespace detail

template <class T>
Future<T> Future<T>::with_timeout(Scheduler& scheduler, Duration limit) && {
  if (!done()) detail::start_timeout(state(), scheduler, limit);
  return Future(take_state());
}

}  // namespace crewpool
