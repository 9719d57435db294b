#pragma once

// From a pool and its monitor to the plain values that users see.

#include <crewpool/observe/probe.hpp>

#include <memory>

#include "pool/pool.hpp"

namespace crewpool::detail {

CREWPOOL_API PoolTimings timings_of(Monitor& monitor);
CREWPOOL_API PoolSnapshot snapshot_of(Pool& pool);

struct ProbeAccess {
  // Null once the pool is gone.
  static std::shared_ptr<Pool> pool(const Probe& probe) noexcept {
    const std::shared_ptr<Pool> pool = probe.pool_.lock();
    return pool && !pool->disowned() && !pool->inherited() ? pool : nullptr;
  }
};

struct HistogramAccess {
  static void add(Histogram& total, const LiveHistogram& part);
};

}  // namespace crewpool::detail
