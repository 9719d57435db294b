#pragma once

#include <crewpool/task/detail/ref.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace crewpool::detail {

// Counts an adapter's unfinished work, on a pool that may have other work too. Each Ref to it is
// one unit of work, and the last one wakes the waiters and destroys nothing. Thread-safe. The count
// reaches zero only under the lock, so whoever has seen it at zero may destroy it.
class WorkCount {
 public:
  void retain() noexcept { units_.fetch_add(1, std::memory_order_relaxed); }  // publishes nothing

  // Release: pairs with units().
  void unref() noexcept {
    for (std::size_t seen = units_.load(std::memory_order_relaxed); seen > 1;) {
      if (units_.compare_exchange_weak(seen, seen - 1, std::memory_order_release,
                                       std::memory_order_relaxed)) {
        return;
      }
    }
    const std::lock_guard lock(mutex_);
    if (units_.fetch_sub(1, std::memory_order_release) == 1) zero_.notify_all();
  }

  bool is_zero() {
    const std::lock_guard lock(mutex_);
    return units() == 0;
  }

  void wait() {
    std::unique_lock lock(mutex_);
    zero_.wait(lock, [this] { return units() == 0; });
  }

 private:
  // Acquire: pairs with unref(), so the caller sees what the work did.
  std::size_t units() const noexcept { return units_.load(std::memory_order_acquire); }

  std::atomic<std::size_t> units_{0};
  std::mutex mutex_;
  std::condition_variable zero_;
};

}  // namespace crewpool::detail
