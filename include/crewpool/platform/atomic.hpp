#pragma once

#include <crewpool/platform/sanitizer.hpp>

#include <atomic>
#include <cstddef>

namespace crewpool::detail {

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;

// Every atomic in the library is one of these, so that a model checker can replace it, and so that
// a ThreadSanitizer which cannot see it hears of its orderings. That costs one test of a flag.
template <class T>
class Atomic {
  using Order = std::memory_order;

 public:
  constexpr Atomic() noexcept = default;
  constexpr Atomic(T value) noexcept : value_(value) {}

  [[gnu::always_inline]] T load(Order order) const noexcept {
    return after(order, value_.load(order));
  }
  [[gnu::always_inline]] void store(T value, Order order) noexcept {
    before(order);
    value_.store(value, order);
  }
  [[gnu::always_inline]] T exchange(T value, Order order) noexcept {
    before(order);
    return after(order, value_.exchange(value, order));
  }
  [[gnu::always_inline]] T fetch_add(T value, Order order) noexcept {
    before(order);
    return after(order, value_.fetch_add(value, order));
  }
  [[gnu::always_inline]] T fetch_sub(T value, Order order) noexcept {
    before(order);
    return after(order, value_.fetch_sub(value, order));
  }
  [[gnu::always_inline]] T fetch_and(T value, Order order) noexcept {
    before(order);
    return after(order, value_.fetch_and(value, order));
  }
  [[gnu::always_inline]] T fetch_or(T value, Order order) noexcept {
    before(order);
    return after(order, value_.fetch_or(value, order));
  }

  [[gnu::always_inline]] bool compare_exchange_strong(T& expected, T next, Order success,
                                                      Order failure) noexcept {
    before(success);
    return value_.compare_exchange_strong(expected, next, success, failure) ? after(success, true)
                                                                            : after(failure, false);
  }
  [[gnu::always_inline]] bool compare_exchange_weak(T& expected, T next, Order success,
                                                    Order failure) noexcept {
    before(success);
    return value_.compare_exchange_weak(expected, next, success, failure) ? after(success, true)
                                                                          : after(failure, false);
  }
  [[gnu::always_inline]] bool compare_exchange_strong(T& expected, T next, Order order) noexcept {
    return compare_exchange_strong(expected, next, order, on_failure(order));
  }
  [[gnu::always_inline]] bool compare_exchange_weak(T& expected, T next, Order order) noexcept {
    return compare_exchange_weak(expected, next, order, on_failure(order));
  }

 private:
  static constexpr Order on_failure(Order order) noexcept {
    if (order == acq_rel) return acquire;
    return order == release ? relaxed : order;
  }

  [[gnu::always_inline]] void before(Order order) const noexcept {
    if (order != relaxed && order != acquire && ThreadSanitizer::needs_reports) [[unlikely]] {
      ThreadSanitizer::report_release(this);
    }
  }
  template <class Result>
  [[gnu::always_inline]] Result after(Order order, Result result) const noexcept {
    if (order != relaxed && order != release && ThreadSanitizer::needs_reports) [[unlikely]] {
      ThreadSanitizer::report_acquire(this);
    }
    return result;
  }

  std::atomic<T> value_{};
};

inline constexpr std::size_t cache_line = 64;
// Processors fetch lines in adjacent pairs, so words that different threads write stand this far
// apart.
inline constexpr std::size_t false_sharing_range = 2 * cache_line;

}  // namespace crewpool::detail
