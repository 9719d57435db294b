#pragma once

#include <crewpool/platform/duration.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "pool/fork_join/deque.hpp"

namespace crewpool::detail {

// One thief's estimate of whether a caller would go faster without it.
//
// A steal moves a dozen cache lines and the piece's data between cores, which can take longer than
// a short loop does. The only way to know is to stand by for a few calls and compare. That wastes
// them if stealing pays, so it is tried the more rarely the more often it has failed.
class StealPayoff {
 public:
  // After each steal. Now and then, the time a call that `victim` should be tried alone against.
  std::optional<std::chrono::nanoseconds> pace_to_beat(const Deque& victim) noexcept {
    if (std::exchange(victim_, &victim) != &victim) steals_ = 0;
    if (steals_++ == 0) {
      since_ = now();
      calls_before_ = victim.calls();
    }
    if (steals_ <= steals_between_trials_) return std::nullopt;
    steals_ = 0;
    const std::uint32_t calls = victim.calls() - calls_before_;
    const std::chrono::nanoseconds span = now() - since_;
    if (span >= calls * short_call) return std::nullopt;
    return span / calls;
  }

  void tried(bool was_faster_alone) noexcept {
    constexpr unsigned rarest = 1024;
    steals_between_trials_ =
        was_faster_alone ? fair_sample : std::min(2 * steals_between_trials_, rarest);
  }

 private:
  static constexpr std::chrono::microseconds short_call{12};
  static constexpr unsigned fair_sample = 8;

  const Deque* victim_ = nullptr;
  unsigned steals_ = 0;
  unsigned steals_between_trials_ = fair_sample;
  Instant since_;
  std::uint32_t calls_before_ = 0;
};

}  // namespace crewpool::detail
