#pragma once

// Short errors for likely mistakes. A call that no real overload takes falls to one that is never
// defined, and whose parameter has only deleted constructors. The compiler then quotes that
// constructor's line, so the comment there is the message, and must stay on it.
//
// A static_assert would say it more directly, but would make a requires-expression accept the call.
// tests/misuse checks every message.

#include <crewpool/task/callable.hpp>

#include <concepts>
#include <exception>
#include <type_traits>

namespace crewpool::detail {

// Stands for an argument that is not the one at fault.
struct Ignored {
  template <class T>
  Ignored(const T&);
};

template <class F>
concept Storable = std::is_constructible_v<std::decay_t<F>, F>;
template <class F>
concept Immovable = !Storable<F> && !Storable<std::decay_t<F>>;
template <class F>
concept NeedsMove = !Storable<F> && Storable<std::decay_t<F>>;
template <class F, class Arg>
concept CannotTake = Storable<F> && !CallableWith<F, Arg>;
template <class F, class Arg, class Special>
concept CannotTakeThis = CannotTake<F, Arg> && std::same_as<Arg, Special>;
template <class U, class T>
concept NotConvertibleTo = !std::convertible_to<U, T>;

// As the value of a Future<T>, where T is a reference, it would not outlive the statement.
template <class U, class T>
concept Dangles = std::is_reference_v<T> && std::convertible_to<U, T> &&
                  (std::reference_converts_from_temporary_v<T, U&&> ||
                   (std::is_lvalue_reference_v<T> && !std::is_lvalue_reference_v<U>));

// Whatever is not CallableWith<Arg>.
// NOLINTBEGIN(bugprone-forwarding-reference-overload): none is ever made, so none is copied
template <class Arg = void>
struct BadBody {
  template <Immovable F>
  BadBody(F&&) = delete;  // a task must be movable: hold what is not by pointer or reference
  template <NeedsMove F>
  BadBody(F&&) = delete;  // this task cannot be copied: pass it with std::move

  template <CannotTakeThis<Arg, void> F>
  BadBody(F&&) = delete;  // expected a callable that takes nothing, or a std::stop_token
  template <CannotTakeThis<Arg, std::exception_ptr> F>
  BadBody(F&&) = delete;  // expected a callable that takes a std::exception_ptr
  template <CannotTake<Arg> F>
  BadBody(F&&) = delete;  // expected a callable that takes the future's value, as T or const T&
};
// NOLINTEND(bugprone-forwarding-reference-overload)

}  // namespace crewpool::detail
