#pragma once

// A mutex for sections of a few dozen instructions (after Drepper, "Futexes Are Tricky"). It spins
// before it sleeps, and it delivers its holder's wake-ups after unlocking, so that a woken thread
// does not run straight into the lock. It may be destroyed as soon as another thread can lock it.
//
// No wake-up is lost: a thread sleeps only while the word says `contended`, and the one exchange
// that unlocks also reads that. The thread that it wakes writes `contended` again, on behalf of
// those who may still sleep.
//
// Rejected: unlocking with a load and a store. A thread can fall asleep between the two, so each
// sleeper needs a timeout, and thousands of those leave the holder no CPU.

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "platform/assert.hpp"
#include "platform/os.hpp"
#include "platform/spin.hpp"
#include "platform/thread_safety.hpp"

namespace crewpool::detail {

class CREWPOOL_CAPABILITY Mutex {
 public:
  void lock() noexcept CREWPOOL_ACQUIRE() {
    if (!try_lock()) [[unlikely]] {
      lock_contended();
    }
  }

  void unlock() noexcept CREWPOOL_RELEASE() {
    if (pending_count_ == 0) return open();
    const auto pending = pending_;
    const std::size_t count = std::exchange(pending_count_, 0);
    open();
    for (std::size_t i = 0; i < count; ++i) os::wake(pending[i]);
  }

  // For its holder.
  void wake_after_unlock(const os::Word* word) noexcept {
    assert_held();
    if (pending_count_ == pending_.size()) return os::wake(word);
    pending_[pending_count_++] = word;
  }

  // It can tell only that some thread holds it. Relaxed: a holder sees its own write.
  void assert_held() const noexcept CREWPOOL_ASSERT_CAPABILITY() {
    CREWPOOL_ASSERT(state_.load(relaxed) != unlocked);
  }

 private:
  enum : std::uint32_t { unlocked, locked, contended };

  // Each acquire of state_ pairs with the release in open().
  bool try_lock() noexcept {
    std::uint32_t expected = unlocked;
    return state_.compare_exchange_strong(expected, locked, acquire, relaxed);
  }

  [[gnu::noinline]] void lock_contended() noexcept {
    for (unsigned gap = 1; gap <= 32 && spinning_can_help(); gap *= 2) {
      relax(gap);
      if (state_.load(relaxed) == unlocked && try_lock()) return;
    }
    while (state_.exchange(contended, acquire) != unlocked) os::wait(state_, contended, never);
  }

  void open() noexcept {
    const os::Word* address = &state_;
    const std::uint32_t before = state_.exchange(unlocked, release);
    CREWPOOL_ASSERT(before != unlocked);
    if (before == contended) os::wake(address, os::Whom::one);
  }

  os::Word state_{unlocked};
  std::size_t pending_count_ = 0;
  std::array<const os::Word*, 4> pending_{};
};

// Holds a lock for a scope.
template <class Lock>
class CREWPOOL_SCOPED_CAPABILITY ScopedLock {
 public:
  explicit ScopedLock(Lock& lock) noexcept CREWPOOL_ACQUIRE(lock) : lock_(lock) { lock_.lock(); }
  ~ScopedLock() CREWPOOL_RELEASE() { lock_.unlock(); }
  ScopedLock(const ScopedLock&) = delete;
  ScopedLock& operator=(const ScopedLock&) = delete;

 private:
  Lock& lock_;
};

using MutexLock = ScopedLock<Mutex>;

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

template <>
class CREWPOOL_SCOPED_CAPABILITY Unlocked<Mutex> {
 public:
  explicit Unlocked(Mutex& mutex) noexcept CREWPOOL_RELEASE(mutex) : mutex_(mutex) {
    mutex_.unlock();
  }
  ~Unlocked() CREWPOOL_RELEASE() { mutex_.lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  Mutex& mutex_;
};

// Gives waiting threads a chance at a lock, in the middle of a long job.
template <class Lock>
void let_others_in(Lock& lock) noexcept CREWPOOL_NO_THREAD_SAFETY_ANALYSIS {
  const Unlocked unlocked(lock);
  relax(4);
}

}  // namespace crewpool::detail
