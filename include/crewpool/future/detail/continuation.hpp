#pragma once

// The state of Future::then and Future::recover.

#include <crewpool/future/detail/call_job.hpp>
#include <crewpool/future/detail/step.hpp>

#include <exception>
#include <type_traits>
#include <utility>

namespace crewpool::detail {

template <class F, class Arg>
using BodyFor = std::conditional_t<std::is_void_v<Arg>, Body<F>, Body<F, Arg>>;

// A const reference may well lead into the argument, which ends with the call, so it is copied.
template <class R, class Arg>
concept MayReferInto =
    std::is_lvalue_reference_v<R> && std::is_const_v<std::remove_reference_t<R>> &&
    std::is_constructible_v<std::remove_cvref_t<R>, R> &&
    (std::is_class_v<Arg> || std::is_same_v<std::remove_cvref_t<R>, Arg>);

// So does a member of what a smart pointer owns.
template <class F>
inline constexpr bool picks_a_member = std::is_member_pointer_v<F>;
template <template <class> class MemFn, class Member>
  requires std::is_member_pointer_v<Member>
inline constexpr bool picks_a_member<MemFn<Member>> =
    std::is_same_v<MemFn<Member>, decltype(std::mem_fn(Member()))>;

template <class F, class Arg, class R = BodyFor<F, Arg>::Returned>
using ContinuationValue =
    std::conditional_t<MayReferInto<R, Arg> || (picks_a_member<F> && std::is_class_v<Arg> &&
                                                std::is_lvalue_reference_v<R>),
                       std::remove_cvref_t<R>, typename ValueFrom<R>::type>;

// Calls a function with its input's value, or with its exception, and settles with a T. The
// argument lasts as long as the captures do.
template <Outcome After, class Arg, class F, class T>
class Continuation final
    : public BodyJob<Continuation<After, Arg, F, T>, T, Step, BodyFor<F, Arg>> {
 public:
  static constexpr auto captures = AsyncBody::Captures::keep_for_coroutine;
  static constexpr bool passes_values_on = After == Outcome::failed;

  template <class E, class G>
  static Future<T> attach(FutureBase& input, E& executor, G&& function) {
    require_body(function);
    if (!input.valid()) throw_no_state();
    auto* step =
        new Continuation(std::in_place, std::forward<G>(function), ExecutorAccess::hooks(executor));
    Future<T> future{Ref<FutureState>(step)};
    step->start_after(input);
    return future;
  }

  decltype(auto) call() {
    if constexpr (After == Outcome::failed) {
      Result failure = this->input_.peek()->take_result();
      failure.dismiss();
      error_ = failure.error();
      return this->body_(std::move(error_));
    } else if constexpr (std::is_void_v<Arg>) {
      return this->body_();
    } else {
      auto* input = static_cast<Value<Arg>*>(this->input_.peek()->consume());
      return this->body_(static_cast<Arg&&>(input->value));
    }
  }

  void drop_body() noexcept override {
    this->body_.drop();
    error_ = {};
    FutureState* input = this->input_.peek();
    if (input != nullptr && input->outcome() == Outcome::value) input->drop_value();
  }

 private:
  template <class G>
  Continuation(std::in_place_t tag, G&& function, Ref<ExecutorHooks> executor)
      : Continuation::BodyJob(tag, std::forward<G>(function), std::move(executor)) {}

  bool runs_after(Outcome input) const noexcept override { return input == After; }

  [[no_unique_address]] std::conditional_t<After == Outcome::failed, std::exception_ptr, Nothing>
      error_;
};

}  // namespace crewpool::detail
