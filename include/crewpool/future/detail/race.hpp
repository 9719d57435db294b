#pragma once

// The state behind when_any().

#include <crewpool/future/detail/combinator.hpp>
#include <crewpool/platform/export.hpp>

#include <cstddef>
#include <vector>

namespace crewpool {

template <class T>
struct Winner;

namespace detail {

template <class T>
  requires Lent<T>::is_possible
struct Lent<Winner<T>> {
  static constexpr bool is_possible = true;
  static void* in(Winner<T>& winner) noexcept { return Lent<T>::in(winner.value); }
};

class CREWPOOL_API Race : public Combinator {
 public:
  // Takes over a reference.
  void begin(FutureList futures) noexcept;

 protected:
  // Throws std::invalid_argument if there are no inputs.
  explicit Race(FutureList futures);
  virtual Result store_winner(std::size_t index, FutureState& winner) noexcept = 0;

 private:
  struct CREWPOOL_API InputListener final : Listener {
    void notify() noexcept override;
    Race* race = nullptr;
  };

  void on_input(InputListener& listener) noexcept;

  void list_inputs(Inputs& inputs) override;
  bool needs_every_input() const noexcept override { return false; }

  std::vector<InputListener> listeners_;  // one for each input
  Atomic<bool> decided_{false};           // relaxed: it only picks one thread
  Atomic<std::size_t> unfinished_;        // inputs
};

template <class T>
class RaceOf final : public Holding<Winner<T>, Race> {
 public:
  using Type = Winner<T>;
  explicit RaceOf(FutureList futures) : Holding<Type, Race>(futures) {}

 private:
  Result store_winner(std::size_t index, FutureState& winner) noexcept override {
    if (winner.outcome() != Outcome::value) return winner.take_result();
    this->take_loan_from(winner);
    return this->store_result_of([&] { return Type{index, take_element<T>(winner)}; });
  }
};

}  // namespace detail
}  // namespace crewpool
