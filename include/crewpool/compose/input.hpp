#pragma once

// What the states that wait for other futures have in common. Each is a Listener of its inputs, and
// lists them, so that cancellation and waiting workers can find their way up a chain.

#include <crewpool/platform/export.hpp>
#include <crewpool/task/future.hpp>

#include <concepts>
#include <cstdint>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

namespace crewpool::detail {

// A reference to an input, which its owner may replace while other threads look for it.
class CREWPOOL_API Input {
 public:
  Input() = default;
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() { const Ref<FutureState> last(peek()); }

  // Both return what it held.
  Ref<FutureState> exchange(Ref<FutureState> next) noexcept;
  Ref<FutureState> take() noexcept { return exchange({}); }
  // Before any other thread knows its owner.
  void set_first(Ref<FutureState> first) noexcept;
  // For the one thread that may take it.
  FutureState* peek() const noexcept;
  // For any thread. Null if there is none, or it has settled.
  Ref<FutureState> pending() noexcept;
  // Makes `next` what `owner` waits for. False if `owner` has been cancelled, perhaps too early to
  // cancel `next` with it.
  [[nodiscard]] bool await(FutureState& owner, Ref<FutureState> next) noexcept;
  // Returns whether there was one to add.
  bool add_if_pending(FutureState::Inputs& list);

 private:
  static constexpr std::uintptr_t locked = 1;  // for as long as it takes to retain the state

  std::uintptr_t replace(std::uintptr_t keep, std::uintptr_t add) noexcept;

  Atomic<std::uintptr_t> word_{0};
};

// A state with inputs, whose bodies may go on for a while after it is cancelled.
template <class State>
class WithInputs : public State {
  FutureStack* stragglers() noexcept final { return &stragglers_; }

  FutureStack stragglers_;
};

// A state that can take its result from a future of the same type.
template <class T, class State>
class Relaying : public Holding<T, State> {
 protected:
  using Holding<T, State>::Holding;

  Outcome store_result_from(FutureState& source) noexcept final {
    if (source.outcome() != Outcome::value) return this->inherit_outcome(source);
    return this->store_result_of([&]() -> T { return take_value<T>(source); });
  }
};

template <class T>
std::type_identity<T> value_type_of(const Future<T>&);

template <class F>
concept AnyFuture = requires(F& future) { detail::value_type_of(future); };

template <AnyFuture F>
using ValueOf = decltype(detail::value_type_of(std::declval<F&>()))::type;

// A range whose futures can be taken. Like a single future, it has to be passed as an rvalue.
template <class R>
concept FutureRange =
    !std::is_lvalue_reference_v<R> && std::ranges::forward_range<R> &&
    AnyFuture<std::ranges::range_value_t<R>> &&
    std::same_as<std::ranges::range_reference_t<R>, std::ranges::range_value_t<R>&>;

// Takes the states of all the futures, or of none if it throws. Nothing that follows may throw.
template <class ForEach>
std::vector<Input> take_inputs(ForEach for_each) {
  std::size_t count = 0;
  for_each([&](FutureBase& future) { future.valid() ? void(++count) : throw_no_state(); });
  std::vector<Input> inputs(count);
  auto next = inputs.begin();
  for_each([&](FutureBase& future) { (next++)->set_first(FutureAccess::take_state(future)); });
  return inputs;
}

template <FutureRange R>
auto each_of(R& futures) {
  return [&](auto visit) {
    for (auto& future : futures) visit(future);
  };
}

}  // namespace crewpool::detail
