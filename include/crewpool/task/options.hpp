#pragma once

#include <crewpool/platform/duration.hpp>

#include <string_view>

namespace crewpool {

/// Options for one submission. A plain value.
struct TaskOptions {
  /// Higher starts sooner. Any value but 0 needs a pool with a `queue`, such as PriorityQueue.
  int priority = 0;
  /// A task that has waited longer than this is not run, and its future throws Expired.
  Duration queue_deadline = Duration::never();
  /// Shown in dumps, alerts and traces. A pool with `metrics` copies it, and any other ignores it.
  std::string_view name{};
};

}  // namespace crewpool
