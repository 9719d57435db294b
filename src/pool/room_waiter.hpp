#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "platform/os.hpp"
#include "platform/spin.hpp"

namespace crewpool::detail {

// A submitter that has registered as blocked costs the workers a wake-up a task. So it first stays
// away for as long as they cannot run dry: a spin if the queue is short, else a nap. An object of
// this class spans one such wait, the blocking included.
class RoomWaiter {
 public:
  template <class Moved>
  void stay_away(std::int64_t capacity, Instant deadline, Moved queue_has_moved) {
    constexpr std::int64_t long_queue = 1024;
    constexpr std::chrono::microseconds nap{50};
    if (capacity >= long_queue) {
      const os::Word nobody_wakes{0};
      os::wait(nobody_wakes, 0, std::min(deadline, now() + nap));
    } else if (!spinner.spin_until(queue_has_moved, 4)) {
      gave_up_at_ = now();
    }
  }

  ~RoomWaiter() {
    if (gave_up_at_ != never) spinner.slept_since(gave_up_at_);
  }

 private:
  static inline constinit thread_local Spinner spinner;
  Instant gave_up_at_ = never;
};

}  // namespace crewpool::detail
