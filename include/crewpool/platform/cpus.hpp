#pragma once

#include <crewpool/platform/export.hpp>

#include <cstddef>

namespace crewpool {

/// How many CPUs the caller can keep busy: its affinity mask, cut down to the tightest cgroup v1 or
/// v2 quota above it, rounded up. At least 1. Thread-safe; reads the system on each call.
/// What it cannot read sets no limit.
CREWPOOL_API std::size_t available_cpus();

}  // namespace crewpool
