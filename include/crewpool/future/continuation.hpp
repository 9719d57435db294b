#pragma once

// Future::then and Future::recover.

#include <crewpool/future/detail/call_job.hpp>
#include <crewpool/future/detail/continuation.hpp>
#include <crewpool/future/detail/step.hpp>

#include <exception>
#include <type_traits>
#include <utility>

namespace crewpool {

/// @cond DEFINITIONS
template <class T>
template <Executor E, CallableWith<T> F>
auto Future<T>::then(E& executor, F&& next) && {
  using Body = std::decay_t<F>;
  using Next =
      detail::Continuation<detail::Outcome::value, T, Body, detail::ContinuationValue<Body, T>>;
  return Next::attach(*this, executor, std::forward<F>(next));
}

template <class T>
template <Executor E, CallableWith<std::exception_ptr> F>
Future<T> Future<T>::recover(E& executor, F&& handler) && {
  using Returned = detail::Body<std::decay_t<F>, std::exception_ptr>::Returned;
  constexpr bool fits = std::is_same_v<typename detail::ValueFrom<Returned>::type, T> ||
                        (!detail::IsFuture<Returned> && std::is_convertible_v<Returned, T> &&
                         !detail::Dangles<Returned, T>);
  static_assert(fits, "the handler of recover() must return the future's type, or a future of it");
  if constexpr (fits) {  // or more errors would follow
    using Next =
        detail::Continuation<detail::Outcome::failed, std::exception_ptr, std::decay_t<F>, T>;
    return Next::attach(*this, executor, std::forward<F>(handler));
  } else {
    return {};
  }
}
/// @endcond

}  // namespace crewpool
