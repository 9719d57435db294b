#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "platform/os.hpp"
#include "platform/spin.hpp"

namespace crewpool::detail {

// A mutex for sections of a few dozen instructions (after Drepper, "Futexes Are Tricky"). It spins
// before it sleeps, and it delivers its holder's wake-ups after unlocking, so that a woken thread
// does not run straight into the lock. It may be destroyed as soon as another thread can lock it.
//
// Unlocking is a load and a store, not an exchange, which would stall until all the section's cache
// misses are over. A waiter that falls asleep between the two is not woken, so sleeps have a limit.
class Mutex {
 public:
  void lock() noexcept {
    if (!try_lock()) lock_contended();
  }

  void unlock() noexcept {
    if (pending_count_ == 0) return open();
    const auto pending = pending_;
    const std::size_t count = std::exchange(pending_count_, 0);
    open();
    for (std::size_t i = 0; i < count; ++i) os::wake(pending[i]);
  }

  void wake_after_unlock(const os::Word* word) noexcept {
    if (pending_count_ == pending_.size()) return os::wake(word);
    pending_[pending_count_++] = word;
  }

 private:
  enum : std::uint32_t { unlocked, locked, contended };

  // Each acquire of state_ pairs with the release in open().
  bool try_lock() noexcept {
    std::uint32_t expected = unlocked;
    return state_.compare_exchange_strong(expected, locked, acquire, relaxed);
  }

  void lock_contended() noexcept {
    for (unsigned gap = 1; gap <= 32 && spinning_can_help(); gap *= 2) {
      relax(gap);
      if (state_.load(relaxed) == unlocked && try_lock()) return;
    }
    while (state_.exchange(contended, acquire) != unlocked) {
      os::wait(state_, contended, now() + std::chrono::milliseconds(1));
    }
  }

  void open() noexcept {
    const os::Word* address = &state_;
    const bool wanted = state_.load(relaxed) == contended;
    state_.store(unlocked, release);
    if (wanted) os::wake(address, os::Whom::one);
  }

  os::Word state_{unlocked};
  std::size_t pending_count_ = 0;
  std::array<const os::Word*, 4> pending_{};
};

// Releases a held lock for a scope, to run user code or to sleep.
template <class Lock>
class Unlocked {
 public:
  explicit Unlocked(Lock& lock) : lock_(lock) { lock_.unlock(); }
  ~Unlocked() { lock_.lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  Lock& lock_;
};

// Gives waiting threads a chance at a lock, in the middle of a long job.
template <class Lock>
void let_others_in(Lock& lock) noexcept {
  const Unlocked unlocked(lock);
  relax(4);
}

}  // namespace crewpool::detail
