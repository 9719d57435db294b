#pragma once

// Future::then and Future::recover.

#include <crewpool/compose/step.hpp>

#include <exception>
#include <type_traits>
#include <utility>

namespace crewpool {
namespace detail {

template <class R>
struct Flatten : std::type_identity<R> {};
template <AnyFuture R>
  requires(!std::is_reference_v<R>)
struct Flatten<R> : std::type_identity<ValueOf<R>> {};

template <class F, class Arg>
using BodyTaking = std::conditional_t<std::is_void_v<Arg>, Body<F>, Body<F, Arg>>;

template <class F, class Arg>
struct Returned : std::invoke_result<Body<F, Arg>&, Arg> {};
template <class F>
struct Returned<F, void> : std::invoke_result<Body<F>&> {};

// Calls a function with its input's value, or with its exception, and settles with a T.
template <Outcome After, class Arg, class F,
          class T = Flatten<typename Returned<F, Arg>::type>::type>
class Continuation final : public Relaying<T, Step> {
 public:
  template <class G>
  static Future<T> attach(FutureBase& input, ThreadPool& pool, G&& function) {
    require_body(function);
    auto* step = new Continuation(std::in_place, std::forward<G>(function));
    Future<T> future{Ref<FutureState>(step)};
    step->start_after(input, pool);
    return future;
  }

 private:
  using Result = Returned<F, Arg>::type;

  template <class G>
  Continuation(std::in_place_t tag, G&& function) : body_(tag, std::forward<G>(function)) {}

  Result call() {
    const Ref<FutureState> input = this->take_input();
    if constexpr (After == Outcome::failed) {
      return body_(take_error(*input));
    } else if constexpr (std::is_void_v<Arg>) {
      return body_();
    } else {
      return body_(take_value<Arg>(*input));
    }
  }

  void perform() noexcept override {
    Outcome outcome = Outcome::pending;
    Ref<FutureState> inner;
    if constexpr (std::is_same_v<typename Flatten<Result>::type, Result>) {
      outcome = this->store_result_of([this]() -> T { return call(); });
    } else {
      outcome = this->outcome_of([&] {
        Result future = call();
        inner = FutureAccess::take_state(future);
      });
    }
    body_.drop();
    inner ? this->finish_with(std::move(inner)) : this->finish_run(outcome);
  }

  bool runs_after(Outcome input) const noexcept override { return input == After; }
  void request_stop() noexcept override { body_.request_stop(); }
  void drop_body() noexcept override {
    body_.drop();
    this->drop_input();
  }

  BodyTaking<F, Arg> body_;
};

}  // namespace detail

/// @cond DEFINITIONS
template <class T>
template <CallableWith<T> F>
auto Future<T>::then(ThreadPool& pool, F&& next) && {
  using Next = detail::Continuation<detail::Outcome::value, T, std::decay_t<F>>;
  return Next::attach(*this, pool, std::forward<F>(next));
}

template <class T>
template <CallableWith<std::exception_ptr> F>
Future<T> Future<T>::recover(ThreadPool& pool, F&& handler) && {
  using Result = detail::Returned<std::decay_t<F>, std::exception_ptr>::type;
  using Flat = detail::Flatten<Result>::type;
  constexpr bool fits =
      std::is_same_v<Flat, T> || (std::is_same_v<Flat, Result> && std::is_convertible_v<Result, T>);
  static_assert(fits, "the handler of recover() must return the future's type, or a future of it");
  if constexpr (fits) {  // or more errors would follow
    using Next =
        detail::Continuation<detail::Outcome::failed, std::exception_ptr, std::decay_t<F>, T>;
    return Next::attach(*this, pool, std::forward<F>(handler));
  } else {
    return {};
  }
}
/// @endcond

}  // namespace crewpool
