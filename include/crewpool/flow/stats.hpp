#pragma once

#include <crewpool/platform/export.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace crewpool {

/// The counts of a Semaphore, RateLimiter, Channel, LimitedExecutor or MapCounter. A plain value.
struct FlowStats {
  std::size_t limit = 0;        ///< Its permits, burst, capacity or concurrency.
  std::size_t in_use = 0;       ///< Permits out, tokens spent, items held or places taken.
  std::size_t waiting = 0;      ///< Callers or tasks that are waiting now.
  std::uint64_t waits = 0;      ///< Those that have had to wait so far.
  std::uint64_t cancelled = 0;  ///< Those that were cancelled or timed out while they waited.
};

namespace detail {

// What a collector keeps of one of them. It may outlive its owner.
class CREWPOOL_API FlowSource {
 public:
  virtual FlowStats stats() = 0;
  virtual bool disowned() = 0;

 protected:
  ~FlowSource() = default;
};

struct FlowAccess {
  template <class Part>
  static auto source(const Part& part) -> decltype(part.crewpool_source()) {
    return part.crewpool_source();
  }
};

}  // namespace detail
}  // namespace crewpool
