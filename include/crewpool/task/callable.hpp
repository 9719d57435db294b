#pragma once

#include <crewpool/platform/export.hpp>

#include <concepts>
#include <functional>
#include <stop_token>
#include <type_traits>

namespace crewpool {

/// What a task's body returns. Every call that takes a body accepts `f()` and `f(std::stop_token)`.
template <class F>
using ResultOf =
    std::conditional_t<std::is_invocable_v<F&, std::stop_token>,
                       std::invoke_result<F&, std::stop_token>, std::invoke_result<F&>>::type;

namespace detail {

template <class F>
concept TakesStopToken = std::is_invocable_v<F&, std::stop_token>;

}  // namespace detail

/// A task's body: callable with no argument or with a std::stop_token, and movable or copyable.
template <class F>
concept Callable =
    (detail::TakesStopToken<std::decay_t<F>> || std::is_invocable_v<std::decay_t<F>&>) &&
    std::is_constructible_v<std::decay_t<F>, F>;

/// A continuation's body: callable with an Arg unless that is void, and maybe a std::stop_token.
template <class F, class Arg>
concept CallableWith = (std::is_void_v<Arg> && Callable<F>) ||
                       (std::is_constructible_v<std::decay_t<F>, F> &&
                        (std::is_invocable_v<std::decay_t<F>&, Arg> ||
                         std::is_invocable_v<std::decay_t<F>&, Arg, std::stop_token>));

namespace detail {

// The token of whoever runs the current task. Outside a task, one that is never stopped.
CREWPOOL_API std::stop_token ambient_stop_token() noexcept;

[[noreturn]] CREWPOOL_API void throw_empty_task();

template <class F>
inline constexpr bool can_be_empty = std::is_pointer_v<F>;
template <class Signature>
inline constexpr bool can_be_empty<std::function<Signature>> = true;

template <class F>
constexpr bool is_empty(const F& body) noexcept {
  if constexpr (can_be_empty<F>) {
    return !body;
  } else {
    return false;
  }
}

template <class F>
void require_body(const F& body) {
  if (is_empty(body)) throw_empty_task();
}

template <class F>
ResultOf<F> call(F& body) {
  if constexpr (TakesStopToken<F>) {
    return body(ambient_stop_token());
  } else {
    return body();
  }
}

}  // namespace detail
}  // namespace crewpool
