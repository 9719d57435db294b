#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <utility>

namespace crewpool::detail {

// Counts an adapter's unfinished work, on a pool that may have other work too. Thread-safe. The
// count reaches zero only under the lock, so whoever has seen it at zero may destroy it.
class WorkCount {
 public:
  // Counts as one unit while it lives, and so does each copy. The default one counts nothing.
  class Unit {
   public:
    Unit() = default;
    explicit Unit(WorkCount& count) noexcept : count_(&count) { count.add(); }
    Unit(const Unit& other) noexcept : count_(other.count_) {
      if (count_ != nullptr) count_->add();
    }
    Unit(Unit&& other) noexcept : count_(std::exchange(other.count_, nullptr)) {}
    Unit& operator=(Unit other) noexcept {
      std::swap(count_, other.count_);
      return *this;
    }
    ~Unit() {
      if (count_ != nullptr) count_->remove();
    }

    explicit operator bool() const noexcept { return count_ != nullptr; }

   private:
    WorkCount* count_ = nullptr;
  };

  bool is_zero() {
    const std::lock_guard lock(mutex_);
    return units() == 0;
  }

  void wait() {
    std::unique_lock lock(mutex_);
    zero_.wait(lock, [this] { return units() == 0; });
  }

 private:
  // Acquire: pairs with remove(), so the caller sees what the work did.
  std::size_t units() const noexcept { return units_.load(std::memory_order_acquire); }
  void add() noexcept { units_.fetch_add(1, std::memory_order_relaxed); }  // publishes nothing

  // Release: pairs with units().
  void remove() noexcept {
    for (std::size_t seen = units_.load(std::memory_order_relaxed); seen > 1;) {
      if (units_.compare_exchange_weak(seen, seen - 1, std::memory_order_release,
                                       std::memory_order_relaxed)) {
        return;
      }
    }
    const std::lock_guard lock(mutex_);
    if (units_.fetch_sub(1, std::memory_order_release) == 1) zero_.notify_all();
  }

  std::atomic<std::size_t> units_{0};
  std::mutex mutex_;
  std::condition_variable zero_;
};

}  // namespace crewpool::detail
