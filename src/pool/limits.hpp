#pragma once

#include <crewpool/pool/options.hpp>

#include <cstdint>

namespace crewpool::detail {

// A pool's limits, all set and known to be valid. Signed, since they are mostly subtracted.
struct Limits {
  std::int64_t core;
  std::int64_t max;
  std::int64_t capacity;
  Duration keep_alive;
  bool core_timeout;
  PoolLimits as_given;

  // Both throw std::invalid_argument. The first checks every option, not only the limits.
  static Limits from(const PoolOptions& options);
  Limits changed_by(const PoolLimits& changes, Growth growth) const;
};

}  // namespace crewpool::detail
