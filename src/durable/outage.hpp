// The waits between tries at a database that keeps failing.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "durable/time.hpp"

namespace crewpool::durable::detail {

// Not thread-safe.
class Outage {
 public:
  explicit Outage(Micros longest_wait) : longest_wait_(longest_wait) {}

  // Notes a failure, and gives the time of the next try. Each wait is as long as the outage so far,
  // which doubles it.
  Steady::time_point failed() {
    constexpr std::chrono::milliseconds first_wait{5};
    const Steady::time_point now = Steady::now();
    if (!since_) since_ = now;
    return now + std::min<Steady::duration>(now - *since_ + first_wait, longest_wait_);
  }
  void ended() { since_.reset(); }
  // Whether it has lasted for `span`, counting from no earlier than `from`.
  bool has_lasted(Micros span, Steady::time_point from) const {
    return since_ && Steady::now() - std::max(*since_, from) >= span;
  }

 private:
  Micros longest_wait_;
  std::optional<Steady::time_point> since_;
};

}  // namespace crewpool::durable::detail
