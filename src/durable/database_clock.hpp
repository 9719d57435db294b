#pragma once

#include <atomic>

#include "durable/time.hpp"

namespace crewpool::durable::detail {

// The database's time between requests, and never later than the truth. It goes on from the last
// reading by the steady clock, so this machine's wall clock plays no part. Thread-safe.
class DatabaseClock {
 public:
  explicit DatabaseClock(const ManualClock* manual) : manual_(manual) {}

  void set(Time reading) {
    const auto steady = std::chrono::ceil<Micros>(Steady::now().time_since_epoch());
    offset_.store(reading.time_since_epoch() - steady, std::memory_order_relaxed);
  }

  Time now() const {
    if (manual_ != nullptr) return std::chrono::floor<Micros>(manual_->wall_now());
    const auto steady = std::chrono::floor<Micros>(Steady::now().time_since_epoch());
    return Time(steady + offset_.load(std::memory_order_relaxed));
  }

 private:
  const ManualClock* manual_;
  std::atomic<Micros> offset_{};  // relaxed, since it publishes nothing else
};

}  // namespace crewpool::durable::detail
