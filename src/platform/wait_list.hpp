#pragma once

// A condition variable that can choose whom to wake, and never wakes anyone by accident.
//
// Waking thousands from one thread would keep the mutex for as many system calls, and each of them
// would wake only to sleep on it. So wake_all() marks them all, but makes the call for just two,
// and each waiter that leaves makes it for two more.

#include <crewpool/platform/link.hpp>

#include <cstdint>

#include "platform/mutex.hpp"

namespace crewpool::detail {

// Every call needs the mutex held.
class WaitList {
 public:
  enum Woken : std::uint32_t {
    by_timeout,  // also the word's value while nobody has woken the waiter
    alone,       // by wake_newest(), wake_oldest() or notify()
    with_all,    // by wake_all()
    to_steal     // by wake_newest(to_steal), which calls a pool's worker to fork-join
  };

  // Locks order everything around a wake-up, so the word needs no ordering of its own.
  struct Waiter : Link {
    os::Word woken{by_timeout};
    bool is_counted = false;  // in size()

    bool notified() const noexcept { return woken.load(relaxed) != by_timeout; }
    // For a thread that waits for something else as well. True if it must now be woken.
    bool notify() noexcept { return woken.exchange(Woken::alone, relaxed) == by_timeout; }
    void reset() noexcept { woken.store(by_timeout, relaxed); }
  };

  constexpr explicit WaitList(Mutex& mutex) : mutex_(mutex) {}

  bool empty() const noexcept { return size_ == 0; }
  std::int64_t size() const noexcept { return size_; }

  // `lock` is the mutex or holds it, and is released while the caller sleeps.
  template <class Lock>
  Woken wait(Lock& lock, Instant deadline = never) CREWPOOL_NO_THREAD_SAFETY_ANALYSIS {
    Waiter self;
    add(self);
    {
      const Unlocked asleep(lock);
      while (!self.notified() && os::wait(self.woken, by_timeout, deadline)) {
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

  // For a caller that does its own sleeping. It must call remove() as soon as it wakes.
  void add(Waiter& waiter) noexcept {
    mutex_.assert_held();
    waiters_.push_back(waiter);
    waiter.is_counted = true;
    ++size_;
  }
  void remove(Waiter& waiter) noexcept {
    take_out(waiter);
    wake_two_marked();
  }

  bool wake_newest(Woken how = alone) noexcept { return wake(waiters_.previous(), how); }
  bool wake_oldest() noexcept { return wake(waiters_.next(), alone); }
  void wake_all() noexcept {
    if (empty()) return;
    while (!empty()) marked_.push_back(mark(waiters_.next(), with_all));
    wake_two_marked();
  }

 private:
  void take_out(Waiter& waiter) noexcept {
    if (std::exchange(waiter.is_counted, false)) --size_;
    waiter.unlink();
  }

  Waiter& mark(Link* link, Woken how) noexcept {
    auto& waiter = static_cast<Waiter&>(*link);
    take_out(waiter);
    waiter.woken.store(how, relaxed);
    return waiter;
  }

  bool wake(Link* link, Woken how) noexcept {
    if (empty()) return false;
    mutex_.wake_after_unlock(&mark(link, how).woken);
    return true;
  }

  void wake_two_marked() noexcept {
    for (int count = 0; count < 2 && !marked_.alone(); ++count) {
      auto& waiter = static_cast<Waiter&>(*marked_.next());
      waiter.unlink();
      mutex_.wake_after_unlock(&waiter.woken);
    }
  }

  Mutex& mutex_;
  Link waiters_;
  Link marked_;  // while it has any, some waiter has been woken and has yet to call remove()
  std::int64_t size_ = 0;
};

}  // namespace crewpool::detail
