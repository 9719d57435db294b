#pragma once

#include <crewpool/compose/when_all.hpp>
#include <crewpool/platform/export.hpp>

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

namespace crewpool {

/// The future that settled first, by its position, and its value. Void stands as std::monostate. A
/// plain value.
template <class T>
struct Winner {
  std::size_t index;         ///< Its position among the futures.
  detail::Element<T> value;  ///< A reference stands as std::reference_wrapper.
};

namespace detail {

class CREWPOOL_API Race : public WithInputs<FutureState> {
 public:
  // Takes over a reference.
  void start() noexcept;

 protected:
  // Throws std::invalid_argument if there are no inputs.
  template <class ForEach>
  Race(std::size_t count, ForEach futures)
      : judges_(checked(count)), inputs_(take_inputs(futures)) {}
  virtual Outcome store_winner(std::size_t index, FutureState& winner) noexcept = 0;

 private:
  struct CREWPOOL_API Judge final : Listener {
    void on_settled() noexcept override;
    Race* race = nullptr;
  };

  void list_inputs(Inputs& inputs, Purpose purpose) override;

  static std::size_t checked(std::size_t count);

  std::vector<Judge> judges_;  // one for each input
  std::vector<Input> inputs_;
};

template <class T>
class RaceOf final : public Holding<Winner<T>, Race> {
 public:
  template <class ForEach>
  RaceOf(std::size_t count, ForEach futures) : Holding<Winner<T>, Race>(count, futures) {}

 private:
  Outcome store_winner(std::size_t index, FutureState& winner) noexcept override {
    if (winner.outcome() != Outcome::value) return this->inherit_outcome(winner);
    return this->store_result_of([&] { return Winner<T>{index, take_element<T>(winner)}; });
  }
};

}  // namespace detail

/// Settles as the first of the futures does, with its value, exception or cancellation, and cancels
/// the others. Cancelling it cancels them all. An empty range, or one of over two million, throws
/// std::invalid_argument, and a future with no state std::future_error. Thread-safe, but it uses up
/// the futures.
template <detail::FutureRange R>
auto when_any(R&& futures) {
  using T = detail::ValueOf<std::ranges::range_value_t<R>>;
  const auto count = static_cast<std::size_t>(std::ranges::distance(futures));
  auto* race = new detail::RaceOf<T>(count, detail::each_of(futures));
  Future<Winner<T>> future{detail::Ref<detail::FutureState>(race)};
  race->start();
  return future;
}

/// The same for futures of one type that are passed one by one.
template <class T, std::derived_from<Future<T>>... Others>
Future<Winner<T>> when_any(Future<T> first, Others... others) {
  return when_any(
      std::array<Future<T>, 1 + sizeof...(Others)>{std::move(first), std::move(others)...});
}

/// @cond MISUSE
void when_any(detail::BadFutures, ...);
/// @endcond

}  // namespace crewpool
