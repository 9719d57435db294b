#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/export.hpp>

#include <cstdint>

namespace crewpool::detail {

// A pointer whose lowest bit is a spin lock. No user code runs while it is held.
class CREWPOOL_API LockedWord {
 public:
  std::uintptr_t lock() noexcept {
    std::uintptr_t word = peek();
    return try_lock(word) ? word : lock_contended();
  }
  // Pairs with try_lock().
  void unlock(std::uintptr_t word) noexcept { word_.store(word, release); }

  // For the one thread that may change it, or as a hint.
  std::uintptr_t peek() const noexcept { return word_.load(relaxed) & ~locked; }
  // Before any other thread knows its owner.
  void initialize(std::uintptr_t word) noexcept { word_.store(word, relaxed); }

 private:
  static constexpr std::uintptr_t locked = 1;

  bool try_lock(std::uintptr_t word) noexcept {
    return word_.compare_exchange_strong(word, word | locked, acquire, relaxed);
  }
  std::uintptr_t lock_contended() noexcept;

  Atomic<std::uintptr_t> word_{0};
};

}  // namespace crewpool::detail
