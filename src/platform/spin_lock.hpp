#pragma once

// A lock that takes one atomic operation where a Mutex takes two, for sections of a few dozen
// instructions that never sleep.
//
// Its unlock wakes nobody, so a waiter has to poll. After a microsecond only one does, however many
// there are: the others sleep on a Mutex, and so leave their CPUs to a holder that was preempted.
//
// It is not fair: a newcomer may pass the poller, and the sleepers wait for the poller even while
// the lock is free.

#include <crewpool/platform/atomic.hpp>

#include "platform/mutex.hpp"

namespace crewpool::detail {

class CREWPOOL_CAPABILITY SpinLock {
 public:
  void lock() noexcept CREWPOOL_ACQUIRE() {
    if (!try_lock()) [[unlikely]] {
      lock_contended();
    }
  }

  void unlock() noexcept CREWPOOL_RELEASE() { held_.store(false, release); }

  // It can tell only that some thread holds it. Relaxed: a holder sees its own write.
  void assert_held() const noexcept CREWPOOL_ASSERT_CAPABILITY() {
    CREWPOOL_ASSERT(held_.load(relaxed));
  }

 private:
  bool try_lock() noexcept { return !held_.exchange(true, acquire); }  // pairs with unlock()

  [[gnu::noinline]] void lock_contended() noexcept {
    const auto takes_it = [this] { return !held_.load(relaxed) && try_lock(); };
    if (spin_briefly(takes_it, 4)) return;
    const MutexLock only_poller(pollers_);
    for (Backoff backoff; !takes_it();) backoff.pause();
  }

  Atomic<bool> held_{false};
  Mutex pollers_;
};

}  // namespace crewpool::detail
