#pragma once

#include <crewpool/flow/detail/waiter.hpp>
#include <crewpool/flow/stats.hpp>

#include <mutex>
#include <utility>

#include "platform/spin_lock.hpp"

namespace crewpool::detail {

// A line of waiters, oldest first, with a reference to each. It needs its owner's lock.
class WaiterQueue {
 public:
  using Lock = std::unique_lock<SpinLock>;

  // Collects the waiters that leave the line under the lock, and notifies them in its destructor.
  // That may run user code, so it must be declared before the lock.
  class Wakeups {
   public:
    Wakeups() = default;
    ~Wakeups() {
      if (!granted_.alone() || !refused_.alone() || !dropped_.alone()) deliver();
    }

   private:
    friend WaiterQueue;
    void deliver() noexcept;

    Link granted_;
    Link refused_;
    Link dropped_;
    const char* refusal_ = nullptr;  // null cancels them
  };

  explicit WaiterQueue(SpinLock& mutex) noexcept : mutex_(mutex) {}

  bool empty() const noexcept { return line_.alone(); }
  void add_to(FlowStats& stats) const noexcept;

  // Takes over a reference. `owner` keeps this queue alive.
  template <class Owner>
  void push(Waiter& waiter, std::shared_ptr<Owner> owner) noexcept {
    waiter.queue_ = std::shared_ptr<WaiterQueue>(std::move(owner), this);
    waiter.is_in_line_ = true;
    line_.push_back(waiter);
    ++size_;
    ++waits_;
  }

  // What to do with a waiter whose future has been dropped. Only a send still has an effect then.
  enum class Dropped { skip, serve };
  // The oldest, or null.
  Waiter* first(Wakeups& wakeups, Dropped dropped = Dropped::skip) noexcept;
  // Takes it out of the line. False if it has been cancelled just now.
  bool grant(Waiter& waiter, Wakeups& wakeups) noexcept;
  // Fails them all with Rejected, or with no reason cancels them.
  void refuse_all(Wakeups& wakeups, const char* reason) noexcept;

  // For one that is in no line. Takes over a reference.
  static void grant_at_once(Waiter& waiter) noexcept { waiter.finish_unshared(); }
  static void refuse_at_once(Waiter& waiter, Wakeups& wakeups, const char* reason) noexcept;

 private:
  friend class Waiter;
  void remove(Waiter& waiter) noexcept;

  SpinLock& mutex_;
  Link line_;
  std::size_t size_ = 0;
  std::uint64_t waits_ = 0;
  std::uint64_t cancelled_ = 0;
};

}  // namespace crewpool::detail
