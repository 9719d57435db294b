#pragma once

// The one lock that a pool's parts share. Tasks pass through the queue's two lock-free ends, and
// everything else is ordinary code under this lock. Each unlock has its owner work out what those
// ends may now do and whom to wake, so that no other code has to remember to.

#include <mutex>

#include "platform/mutex.hpp"

namespace crewpool::detail {

class CREWPOOL_CAPABILITY PoolMutex {
 public:
  class Owner {
   public:
    virtual void before_unlock() noexcept = 0;

   protected:
    ~Owner() = default;
  };

  explicit PoolMutex(Owner& owner) noexcept : owner_(owner) {}

  void lock() noexcept CREWPOOL_NO_THREAD_SAFETY_ANALYSIS { mutex_.lock(); }
  void unlock() noexcept CREWPOOL_NO_THREAD_SAFETY_ANALYSIS {
    owner_.before_unlock();
    mutex_.unlock();
  }

  // The parts know the lock by references of their own, which the analysis takes for different
  // locks. So a call that needs it begins with this.
  void assert_held() const noexcept CREWPOOL_ASSERT_CAPABILITY() { mutex_.assert_held(); }

  // For wait lists, and for a holder that changes nothing that the owner looks at.
  Mutex& plain() noexcept { return mutex_; }

 private:
  Owner& owner_;
  Mutex mutex_;
};

// A function that takes one needs it held, and may release it meanwhile.
class CREWPOOL_SCOPED_CAPABILITY PoolLock {
 public:
  explicit PoolLock(PoolMutex& mutex) noexcept CREWPOOL_ACQUIRE(mutex) : lock_(mutex) {}
  ~PoolLock() CREWPOOL_RELEASE() {}  // NOLINT(modernize-use-equals-default): it has an attribute

  void lock() { lock_.lock(); }
  void unlock() { lock_.unlock(); }

 private:
  std::unique_lock<PoolMutex> lock_;
};

}  // namespace crewpool::detail
