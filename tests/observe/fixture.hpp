#pragma once

#include <crewpool/crewpool.hpp>

namespace crewpool::test {

inline PoolOptions metered(PoolOptions options = {.core_threads = 1}) {
  options.metrics = true;
  return options;
}

inline PoolTimings timings_of(const Probe& pool) { return pool.timings().value(); }
inline RunningTask running_task(const Probe& pool) {
  return pool.snapshot().value().workers.at(0).task.value();
}

}  // namespace crewpool::test
