#pragma once

#include <algorithm>
#include <cstdint>

#include "platform/thread_settings.hpp"

namespace crewpool::detail {

// Tells whether a thread has too little stack left to start a task inside another. It is for the
// one thread that called start().
class StackGauge {
 public:
  void start() noexcept { *this = StackGauge(position()); }

  bool is_low() noexcept {
    if (limit_ == 0) measure();
    const std::uintptr_t here = position();
    return here < limit_ && here >= end_;  // a fiber's stack lies elsewhere, and is unknown
  }

  StackGauge() = default;

 private:
  explicit StackGauge(std::uintptr_t top) noexcept : top_(top) {}

  static std::uintptr_t position() noexcept {
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  }

  // A task gets at least a quarter of a large stack, and half of a small one.
  [[gnu::noinline]] void measure() noexcept {
    constexpr std::uintptr_t assumed_size = 512 << 10;
    constexpr std::uintptr_t small_reserve = 128 << 10;
    end_ = os::stack_end();
    if (end_ == 0 || end_ >= top_) end_ = top_ - assumed_size;
    const std::uintptr_t size = top_ - end_;
    limit_ = end_ + std::clamp(small_reserve, size / 4, size / 2);
  }

  std::uintptr_t top_ = 0;
  std::uintptr_t limit_ = 0;
  std::uintptr_t end_ = 0;
};

}  // namespace crewpool::detail
