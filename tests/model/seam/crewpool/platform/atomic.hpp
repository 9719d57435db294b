#pragma once

// Stands in for the library's header of this name. Each operation goes to the checker with its
// place in the source, so that a trace can name it and a mutant can weaken it.

#define Atomic ShippedAtomic
#include "../../../../../include/crewpool/platform/atomic.hpp"
#undef Atomic

#include <cstdint>

#include "checker/atomics.hpp"

namespace crewpool::detail {

template <class T>
class Atomic {
  using Order = std::memory_order;
  using Place = model::Place;
  using Operation = model::Operation;

 public:
  constexpr Atomic() noexcept = default;
  constexpr Atomic(T value) noexcept : value_(value) {}
  Atomic(const Atomic&) = delete;
  Atomic& operator=(const Atomic&) = delete;

  T load(Order order, Place at = Place()) const noexcept {
    return value_of(model::load(word(), order, at));
  }
  void store(T value, Order order, Place at = Place()) noexcept {
    model::store(word(), bits_of(value), order, at);
  }
  T exchange(T value, Order order, Place at = Place()) noexcept {
    return modify(Operation::exchange, value, order, at);
  }
  T fetch_add(T value, Order order, Place at = Place()) noexcept {
    return modify(Operation::fetch_add, value, order, at);
  }
  T fetch_sub(T value, Order order, Place at = Place()) noexcept {
    return modify(Operation::fetch_sub, value, order, at);
  }
  T fetch_and(T value, Order order, Place at = Place()) noexcept {
    return modify(Operation::fetch_and, value, order, at);
  }
  T fetch_or(T value, Order order, Place at = Place()) noexcept {
    return modify(Operation::fetch_or, value, order, at);
  }
  bool compare_exchange_strong(T& expected, T next, Order success, Order failure,
                               Place at = Place()) noexcept {
    const std::uint64_t wanted = bits_of(expected);
    const auto found = model::compare_exchange(word(), wanted, bits_of(next), success, failure, at);
    if (found != wanted) expected = value_of(found);
    return found == wanted;
  }
  bool compare_exchange_weak(T& expected, T next, Order success, Order failure,
                             Place at = Place()) noexcept {
    return !model::fails_spuriously() &&
           compare_exchange_strong(expected, next, success, failure, at);
  }
  bool compare_exchange_strong(T& expected, T next, Order order, Place at = Place()) noexcept {
    return compare_exchange_strong(expected, next, order, on_failure(order), at);
  }
  bool compare_exchange_weak(T& expected, T next, Order order, Place at = Place()) noexcept {
    return compare_exchange_weak(expected, next, order, on_failure(order), at);
  }

 private:
  static constexpr std::size_t size = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

  model::Word word() const noexcept { return {static_cast<const void*>(&value_), size}; }

  T modify(Operation operation, T operand, Order order, Place at) noexcept {
    return value_of(model::modify(word(), operation, bits_of(operand), order, at));
  }

  static Order on_failure(Order order) noexcept {
    if (order == acq_rel) return acquire;
    return order == release ? relaxed : order;
  }

  static std::uint64_t bits_of(T value) noexcept {
    std::uint64_t bits = 0;
    __builtin_memcpy(&bits, static_cast<const void*>(&value), size);
    return bits;
  }
  static T value_of(std::uint64_t bits) noexcept {
    T value;
    __builtin_memcpy(static_cast<void*>(&value), &bits, size);
    return value;
  }

  alignas(size) T value_{};
};

}  // namespace crewpool::detail
