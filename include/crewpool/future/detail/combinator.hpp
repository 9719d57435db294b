#pragma once

// What when_all and when_any have in common.

#include <crewpool/future/detail/holding.hpp>
#include <crewpool/future/detail/input.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/platform/export.hpp>

#include <functional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace crewpool::detail {

using FutureList = std::span<FutureBase* const>;

// A future with several inputs. It finishes when they all have.
class CREWPOOL_API Combinator : public FutureState {
 protected:
  // Throws unless all the futures are valid.
  explicit Combinator(FutureList futures);
  // Takes their states. Nothing may throw from here on.
  void take_inputs(FutureList futures) noexcept;
  void cancel_inputs() noexcept;

  std::vector<Input> inputs_;

 private:
  // They may nest a million deep, so this goes through the trampoline.
  struct CREWPOOL_API CancelInputs final : Listener {
    void notify() noexcept override;
    Ref<Combinator> owner;
  };

  void on_stop(StateWord before) noexcept final;

  CancelInputs cancel_inputs_;
};

template <class State>
Future<typename State::Type> start_combinator(FutureList futures) {
  auto* state = new State(futures);
  Future<typename State::Type> future{Ref<FutureState>(state)};
  state->begin(futures);
  return future;
}

// A range whose futures can be taken. If it holds them, then like a single future it has to be
// passed as an rvalue.
template <class R>
concept FutureRange =
    std::ranges::input_range<R> && IsFuture<std::ranges::range_value_t<R>> &&
    !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<R>>> &&
    !(std::is_lvalue_reference_v<R> &&
      std::is_lvalue_reference_v<std::ranges::range_reference_t<R>>);

template <class R>
using ValueIn = ValueOf<std::ranges::range_value_t<R>>;

// Walks the range once. If this throws, a range that holds its futures still has them.
template <class State, class R>
auto combine_range(R& futures) {
  if constexpr (std::ranges::forward_range<R> &&
                std::is_lvalue_reference_v<std::ranges::range_reference_t<R>>) {
    std::vector<FutureBase*> list;
    if constexpr (std::ranges::sized_range<R>) list.reserve(std::ranges::size(futures));
    for (auto& future : futures) list.push_back(&future);
    return start_combinator<State>(list);
  } else {
    std::vector<Future<ValueIn<R>>> made;
    for (auto&& future : futures) made.push_back(std::move(future));
    return combine_range<State>(made);
  }
}

// How a result stands in a container.
template <class T>
using Element = std::conditional_t<
    std::is_void_v<T>, std::monostate,
    std::conditional_t<std::is_lvalue_reference_v<T>,
                       std::reference_wrapper<std::remove_reference_t<T>>, std::remove_cvref_t<T>>>;

template <class T>
Element<T> take_element(FutureState& state) {
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return take_value<T>(state);
  }
}

// See task/detail/misuse.hpp.
struct BadFutures {
  template <class T>
  BadFutures(const T&) = delete;  // expected Futures (of one type, for when_any), or a range
  template <FutureRange R>
  BadFutures(R&) = delete;  // this uses up the futures: pass their range with std::move
};

}  // namespace crewpool::detail
