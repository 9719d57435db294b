#pragma once

// The part of a future's state that knows the type of its value.

#include <crewpool/task/future_state.hpp>

#include <new>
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

// Adds room for a value of type T to a kind of state.
template <class T, class State = FutureState>
class Holding : public State {
 public:
  void drop_value() noexcept final {
    if (std::exchange(this->has_value_, false)) room_.value.~Value<T>();
  }

 protected:
  template <class... Args>
  explicit Holding(Args&&... args) : State(std::forward<Args>(args)...) {}
  ~Holding() override { drop_value(); }

  // Stores what `produce` returns or throws.
  template <class Produce>
  Outcome store_result_of(Produce&& produce) noexcept {
    return this->outcome_of([&] {
      if constexpr (std::is_void_v<T>) {
        produce();
      } else {
        ::new (&room_.value) Value<T>{produce()};
        this->has_value_ = true;
      }
    });
  }

 private:
  void* value_address() noexcept final { return &room_.value; }

  [[no_unique_address]] Room<T> room_;
};

}  // namespace crewpool::detail
