#pragma once

#include <crewpool/platform/link.hpp>

#include <cstdint>

#include "platform/mutex.hpp"

namespace crewpool::detail {

// A condition variable that can choose whom to wake, and never wakes anyone by accident. Every call
// needs the mutex held.
class WaitList {
 public:
  enum Woken : std::uint32_t { by_timeout, alone, with_all, to_steal };

  // Locks order everything around a wake-up, so the word needs no ordering of its own.
  struct Waiter : Link {
    os::Word woken{by_timeout};

    bool rung() const noexcept { return woken.load(relaxed) != by_timeout; }
    // For a thread that waits for something else as well. True if it must now be woken.
    bool ring() noexcept { return woken.exchange(Woken::alone, relaxed) == by_timeout; }
    void reset() noexcept { woken.store(by_timeout, relaxed); }
  };

  constexpr explicit WaitList(Mutex& mutex) : mutex_(mutex) {}

  bool empty() const noexcept { return size_ == 0; }
  std::int64_t size() const noexcept { return size_; }

  // `lock` holds the mutex, and is released while the caller sleeps.
  template <class Lock>
  Woken wait(Lock& lock, Instant deadline = never) {
    Waiter self;
    add(self);
    {
      const Unlocked asleep(lock);
      while (!self.rung() && os::wait(self.woken, by_timeout, deadline)) {
      }
    }
    remove(self);
    return static_cast<Woken>(self.woken.load(relaxed));
  }

  // Returns whether `done` held before the deadline.
  template <class Lock, class Done>
  bool wait_until(Lock& lock, Instant deadline, Done done) {
    while (!done()) {
      if (wait(lock, deadline) == by_timeout) return done();
    }
    return true;
  }

  // For a caller that does its own sleeping.
  void add(Waiter& waiter) noexcept {
    waiters_.push_back(waiter);
    ++size_;
  }
  void remove(Waiter& waiter) noexcept {
    if (!waiter.alone()) --size_;
    waiter.unlink();
  }

  bool wake_newest(Woken how = alone) noexcept { return wake(waiters_.previous(), how); }
  bool wake_oldest() noexcept { return wake(waiters_.next(), alone); }
  void wake_all() noexcept {
    while (wake(waiters_.next(), with_all)) continue;
  }

 private:
  bool wake(Link* link, Woken how) noexcept {
    if (empty()) return false;
    auto* waiter = static_cast<Waiter*>(link);
    remove(*waiter);
    waiter->woken.store(how, relaxed);
    mutex_.wake_after_unlock(&waiter->woken);
    return true;
  }

  Mutex& mutex_;
  Link waiters_;
  std::int64_t size_ = 0;
};

}  // namespace crewpool::detail
