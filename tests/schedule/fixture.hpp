#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "support/support.hpp"

namespace crewpool::test {

using namespace std::chrono_literals;

// Virtual time, and jobs that log the second at which they start.
class InVirtualTime : public testing::Test {
 protected:
  // The job then takes `length` of virtual time.
  std::function<void()> stamp(const std::string& label = "", Duration length = 0s) {
    return [this, label, length] {
      log.add(label + std::to_string((clock.now() - start) / 1s));
      if (length > 0s) clock.advance(length);
    };
  }
  // A capture that logs its end.
  std::shared_ptr<void> capture() { return on_destruction(log.adder("freed")); }

  Log log;
  Log errors;
  Gate gate;
  ManualClock clock;
  const SteadyTime start = clock.now();
};

// The same, with a scheduler on a pool of its own.
class WithScheduler : public InVirtualTime {
 protected:
  Scheduler scheduler{{.clock = &clock, .on_error = errors.error_handler()}};
};

inline std::string text_of(const JobCounts& counts) {
  return std::to_string(counts.runs) + " runs, " + std::to_string(counts.failures) + " failures, " +
         std::to_string(counts.misses) + " misses";
}

inline void nothing() {}

}  // namespace crewpool::test
