// The tasks that workloads hand to a pool.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "harness/measure.hpp"
#include "harness/tally.hpp"

namespace bench {

// Counts itself and nothing more. The count comes from the captures, so they must arrive.
template <std::size_t Bytes = 32>
class TinyTask {
 public:
  TinyTask() { captures_.back() = 1; }
  void operator()() const { tally::add(captures_.back()); }

 private:
  std::array<std::uint64_t, Bytes / sizeof(std::uint64_t)> captures_{};
};

// Arithmetic that the compiler cannot shorten, of a nanosecond or two a step.
void compute(std::uint64_t steps);

// Computes for a given time on a free core. It does a fixed amount of arithmetic, since a task
// that watched the clock would seem to progress while preempted.
class BusyTask {
 public:
  explicit BusyTask(Nanoseconds length);  // calibrates, which takes a few milliseconds
  void operator()() const;

 private:
  std::uint64_t steps_;
};

}  // namespace bench
