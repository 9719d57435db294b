#pragma once

// The part of a future's state that knows the type of its value.

#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/on_exit.hpp>

#include <new>
#include <optional>
#include <type_traits>
#include <utility>

namespace crewpool::detail {

// A result of any type: a value, a reference or nothing.
template <class T>
struct Value {
  T value;
  T take() { return std::forward<T>(value); }
};
template <>
struct Value<void> {
  void take() const noexcept {}
};

// Where a value may come to live. A void result takes no space.
template <class T>
struct Room {
  Room() {}   // NOLINT(modernize-use-equals-default): the union would delete it
  ~Room() {}  // NOLINT(modernize-use-equals-default)
  union {
    Value<T> value;
  };
};
template <>
struct Room<void> {
  static inline Value<void> value;
};

// Moves the value out of a settled state, or throws what it settled with.
template <class T>
T take_value(FutureState& state) {
  auto* value = static_cast<Value<T>*>(state.consume());
  if constexpr (std::is_trivially_destructible_v<Value<T>>) {
    return value->take();
  } else {
    const OnExit afterwards{[&] { state.drop_value(); }};
    return value->take();
  }
}

// The part of a T that may be a channel's item. If nobody reads that, it goes back to its lender.
template <class T>
struct Lent {
  static constexpr bool is_possible = false;
};
template <class T>
struct Lent<std::optional<T>> {
  static constexpr bool is_possible = true;
  static void* in(std::optional<T>& value) noexcept { return &value; }
};

template <bool IsPossible>
struct Loan {};
template <>
struct Loan<true> {
  Ref<FutureState> lender;
  Atomic<bool> was_read{false};  // relaxed: the reference count orders it
};

// Adds room for a value of type T to a kind of state.
template <class T, class State = FutureState>
class Holding : public State {
 public:
  void drop_value() noexcept final {
    if (!std::exchange(this->has_value_, false)) return;
    if constexpr (Lent<T>::is_possible) {
      const Ref<FutureState> lender = std::move(loan_.lender);
      if (lender && !loan_.was_read.load(relaxed))
        lender->take_back(Lent<T>::in(room_.value.value));
    }
    room_.value.~Value<T>();
  }

  Ref<FutureState> lender() noexcept final {
    if constexpr (Lent<T>::is_possible) return std::move(loan_.lender);
    return {};
  }

 protected:
  template <class... Args>
  explicit Holding(Args&&... args) : State(std::forward<Args>(args)...) {}
  ~Holding() override { drop_value(); }

  // Stores what `produce` returns. Returns that outcome, or what it throws.
  template <class Produce>
  Result store_result_of(Produce&& produce) noexcept try {
    if constexpr (std::is_void_v<T>) {
      produce();
    } else {
      ::new (&room_.value) Value<T>{produce()};
      this->has_value_ = true;
    }
    return Outcome::value;
  } catch (...) {
    return this->result_of_throw();
  }

  // Takes over the result of a settled future of the same type.
  Result store_result_from(FutureState& source) noexcept {
    if (source.outcome() != Outcome::value) return source.take_result();
    take_loan_from(source);
    return store_result_of([&]() -> T { return take_value<T>(source); });
  }

  void take_loan_from(FutureState& source) noexcept {
    if constexpr (Lent<T>::is_possible) loan_.lender = source.lender();
  }

 private:
  void* value_address() noexcept final {
    if constexpr (Lent<T>::is_possible) loan_.was_read.store(true, relaxed);
    return &room_.value;
  }

  [[no_unique_address]] Room<T> room_;
  [[no_unique_address]] Loan<Lent<T>::is_possible> loan_;
};

}  // namespace crewpool::detail
