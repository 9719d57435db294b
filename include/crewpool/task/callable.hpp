#pragma once

#include <crewpool/platform/export.hpp>

#include <cstddef>
#include <functional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace crewpool {
namespace detail {

template <class F, class... Args>
concept Invocable = std::is_invocable_v<F, Args...> || std::is_invocable_v<F&, Args...>;

// No template parameter is deduced from braces, so this neither accepts nor instantiates a generic
// lambda.
template <class F, class... Args>
concept NamesStopToken = requires(F& body, Args&&... args, const std::stop_token& token) {
  body(std::forward<Args>(args)..., {token});
};

// A body gets a token if it asks for one by type, or cannot be called without.
template <class F, class... Args>
concept TakesStopToken = (NamesStopToken<F, Args...> || !Invocable<F, Args...>) &&
                         Invocable<F, Args..., std::stop_token>;

// A body that is called once is called as an rvalue, and any other as an lvalue, if it allows that.
enum class Calls { once, repeatedly };

template <Calls How, class F, class... Args>
decltype(auto) invoke_body(F& body, Args&&... args) {
  using Preferred = std::conditional_t<How == Calls::once, F&&, F&>;
  using Other = std::conditional_t<How == Calls::once, F&, F&&>;
  using Self = std::conditional_t<std::is_invocable_v<Preferred, Args...>, Preferred, Other>;
  return std::invoke(static_cast<Self>(body), std::forward<Args>(args)...);
}

// The token of whoever runs the current task. Outside a task, one that is never stopped.
CREWPOOL_API std::stop_token ambient_stop_token() noexcept;

template <Calls How, class F, class... Args>
decltype(auto) call(F& body, Args&&... args) {
  if constexpr (TakesStopToken<F, Args...>) {
    return detail::invoke_body<How>(body, std::forward<Args>(args)..., ambient_stop_token());
  } else {
    return detail::invoke_body<How>(body, std::forward<Args>(args)...);
  }
}

template <Calls How, class F, class... Args>
using CallResult = decltype(detail::call<How>(std::declval<F&>(), std::declval<Args>()...));

template <class F, class... Args>
concept BodyTaking =
    (Invocable<std::decay_t<F>, Args...> || Invocable<std::decay_t<F>, Args..., std::stop_token>) &&
    std::is_constructible_v<std::decay_t<F>, F>;

[[noreturn]] CREWPOOL_API void throw_empty_task();

// Pointers, and wrappers such as std::function.
template <class F>
inline constexpr bool can_be_empty =
    std::is_assignable_v<F&, std::nullptr_t> && std::is_constructible_v<bool, const F&>;

template <class F>
constexpr bool is_empty(const F& body) noexcept {
  if constexpr (can_be_empty<F>) {
    return !static_cast<bool>(body);
  } else {
    return false;
  }
}

template <class F>
void require_body(const F& body) {
  if (is_empty(body)) throw_empty_task();
}

}  // namespace detail

/// What a task's body returns. Every call that takes a body accepts `f()` and `f(std::stop_token)`.
template <class F>
using ResultOf = detail::CallResult<detail::Calls::once, F>;

/// A task's body: callable with no argument or with a std::stop_token, and movable or copyable.
template <class F>
concept Callable = detail::BodyTaking<F>;

/// A continuation's body: callable with an Arg unless that is void, and maybe a std::stop_token.
template <class F, class Arg>
concept CallableWith =
    (std::is_void_v<Arg> && Callable<F>) || (!std::is_void_v<Arg> && detail::BodyTaking<F, Arg>);

}  // namespace crewpool
