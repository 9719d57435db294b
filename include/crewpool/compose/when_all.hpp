#pragma once

#include <crewpool/compose/input.hpp>
#include <crewpool/platform/export.hpp>

#include <cstddef>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace crewpool {
namespace detail {

// Listens to its inputs one after another, so it needs one listener however many there are.
class CREWPOOL_API Gather : public WithInputs<FutureState>, private Listener {
 public:
  // Takes over a reference.
  void start() noexcept { on_settled(); }

 protected:
  explicit Gather(std::vector<Input> inputs) noexcept : inputs_(std::move(inputs)) {}
  // Every input has a value.
  virtual Outcome store_values(const std::vector<Input>& inputs) noexcept = 0;

 private:
  void on_settled() noexcept override;
  Outcome store_result() noexcept;
  void list_inputs(Inputs& inputs, Purpose purpose) override;

  std::vector<Input> inputs_;
  Atomic<std::size_t> awaited_{0};  // only the listener writes it, and the inputs order that
};

template <class T, class Combine>
class GatherInto final : public Holding<T, Gather> {
 public:
  explicit GatherInto(std::vector<Input> inputs) : Holding<T, Gather>(std::move(inputs)) {}

 private:
  Outcome store_values(const std::vector<Input>& inputs) noexcept override {
    return this->store_result_of([&] { return Combine{}(inputs); });
  }
};

template <class ForEach, class Combine>
auto gather(ForEach futures, Combine /*stateless*/) {
  using T = std::invoke_result_t<Combine, const std::vector<Input>&>;
  auto* state = new GatherInto<T, Combine>(take_inputs(futures));  // which allocates first
  Future<T> future{Ref<FutureState>(state)};
  state->start();
  return future;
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

template <class T>
struct IntoVector {
  auto operator()(const std::vector<Input>& inputs) const {
    if constexpr (!std::is_void_v<T>) {
      std::vector<Element<T>> values;
      values.reserve(inputs.size());
      for (const Input& input : inputs) values.push_back(take_element<T>(*input.peek()));
      return values;
    }
  }
};

template <class... Ts>
struct IntoTuple {
  auto operator()(const std::vector<Input>& inputs) const {
    auto next = inputs.begin();
    return std::tuple<Element<Ts>...>{take_element<Ts>(*(next++)->peek())...};  // left to right
  }
};

// See task/misuse.hpp.
struct BadFutures {
  template <class T>
  BadFutures(const T&) = delete;  // expected Futures (of one type, for when_any), or a range
  template <FutureRange R>
  BadFutures(R&) = delete;  // this uses up the futures: pass their range with std::move
};

}  // namespace detail

/// Settles once every future has, with their values in order: a Future<std::vector<T>>, or a
/// Future<void> for void. If any failed, it has the first of their exceptions, and the others go to
/// `on_error`. Cancelling it cancels them all. A future with no state throws std::future_error.
/// Thread-safe, but it uses up the futures.
template <class T>
auto when_all(std::vector<Future<T>>&& futures) {
  return detail::gather(detail::each_of(futures), detail::IntoVector<T>{});
}

/// The same for any other range of futures, which it leaves without their states.
template <detail::FutureRange R>
auto when_all(R&& futures) {
  using T = detail::ValueOf<std::ranges::range_value_t<R>>;
  return detail::gather(detail::each_of(futures), detail::IntoVector<T>{});
}

/// The same for futures of different types, as a std::tuple. Void stands there as std::monostate.
template <class... Ts>
  requires(sizeof...(Ts) > 0)
Future<std::tuple<detail::Element<Ts>...>> when_all(Future<Ts>... futures) {
  return detail::gather([&](auto visit) { (visit(futures), ...); }, detail::IntoTuple<Ts...>{});
}

/// @cond MISUSE
void when_all(detail::BadFutures, ...);
/// @endcond

}  // namespace crewpool
