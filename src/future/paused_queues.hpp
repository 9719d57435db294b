#pragma once

#include <crewpool/platform/link.hpp>

#include <mutex>

#include "platform/mutex.hpp"

namespace crewpool::detail {

// A queue's entry in the process's list of those that are paused. A job may not follow the pointer
// to its queue, which can be gone at any moment, but it can look the address up. Thread-safe.
class PausedQueue : Link {
 public:
  explicit PausedQueue(const void* queue) noexcept : queue_(queue) {}

  void set(bool paused) noexcept {
    const std::lock_guard lock(mutex);
    unlink();
    if (paused) all.push_back(*this);
  }

  static bool is_paused(const void* queue) noexcept {
    const std::lock_guard lock(mutex);
    for (const Link* link = all.next(); link != &all; link = link->next()) {
      if (static_cast<const PausedQueue*>(link)->queue_ == queue) return true;
    }
    return false;
  }

 private:
  static inline constinit Mutex mutex;  // guards the list
  static inline constinit Link all;

  const void* const queue_;
};

}  // namespace crewpool::detail
