#include "harness/tasks.hpp"

#include <vector>

namespace bench {

// Each call continues the last, so the processor cannot overlap neighbouring tasks.
[[gnu::noinline]] void compute(std::uint64_t steps) {
  static constinit thread_local volatile std::uint64_t carried = 1;
  std::uint64_t state = carried;
  for (std::uint64_t step = 0; step < steps; ++step) state = (state ^ (state >> 7)) * 0x2545F491;
  carried = state;
}

namespace {

double nanoseconds_per_step() {
  constexpr std::uint64_t steps = 50'000;
  std::vector<double> trials(31);
  for (double& trial : trials) {
    const Stopwatch stopwatch;
    compute(steps);
    trial = stopwatch.wall_per(steps);
  }
  return quantile(trials, 0.5);
}

}  // namespace

BusyTask::BusyTask(Nanoseconds length)
    : steps_(static_cast<std::uint64_t>(length.count() / nanoseconds_per_step())) {}

void BusyTask::operator()() const {
  compute(steps_);
  tally::add();
}

}  // namespace bench
