#pragma once

// The ways in which a job can repeat. A slot is a time at which a run is meant to start.

#include <crewpool/schedule/options.hpp>
#include <crewpool/schedule/trigger.hpp>

#include <cstdint>
#include <memory>
#include <optional>

namespace crewpool::detail {

class Cadence {
 public:
  struct Step {
    std::optional<Ticks> slot;  // none ends the series
    std::uint64_t missed = 0;   // slots passed over on the way there
  };

  virtual ~Cadence() = default;
  // The last slot that has passed by `time`, from `slot` on. Never none.
  virtual Step latest(Ticks slot, Ticks /*time*/) { return {slot}; }
  // What follows a run for `slot` that ended at `time`.
  virtual Step following(Ticks slot, Ticks time, MissedRuns policy) = 0;
};

std::unique_ptr<Cadence> fixed_rate(Duration period);
std::unique_ptr<Cadence> fixed_delay(Duration delay);
std::unique_ptr<Cadence> triggered(std::unique_ptr<AnyTrigger> trigger);

}  // namespace crewpool::detail
