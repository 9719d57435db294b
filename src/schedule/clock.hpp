#pragma once

#include <crewpool/schedule/manual_clock.hpp>

#include <algorithm>
#include <memory>
#include <utility>

#include "schedule/virtual_time.hpp"

namespace crewpool::detail {

// The real clocks, or a ManualClock's.
class Clock {
 public:
  explicit Clock(const ManualClock* manual)
      : virtual_(manual != nullptr ? manual->time_ : nullptr) {}

  bool is_real() const noexcept { return virtual_ == nullptr; }
  void follow(std::weak_ptr<ClockFollower> follower) const {
    if (virtual_) virtual_->add(std::move(follower));
  }

  Ticks read(ClockKind kind) const noexcept {
    if (virtual_) return virtual_->read(kind);
    return kind == ClockKind::steady ? now().time_since_epoch() : wall_now().time_since_epoch();
  }

  // Negative once `time` has passed.
  Ticks time_until(Deadline time) const noexcept { return minus(time.ticks, read(time.clock)); }

  // What the clock `kind` will read at `time`, unless the wall clock is stepped first.
  Ticks convert(Deadline time, ClockKind kind) const noexcept {
    return time.clock == kind ? time.ticks : plus(read(kind), time_until(time));
  }

  // A negative delay counts as zero.
  Deadline in(Duration delay, ClockKind kind = ClockKind::steady) const noexcept {
    return {kind, plus(read(kind), std::max(delay.nanoseconds(), Ticks::zero()))};
  }

 private:
  std::shared_ptr<VirtualTime> virtual_;
};

}  // namespace crewpool::detail
