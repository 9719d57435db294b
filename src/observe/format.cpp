#include <crewpool/observe/format.hpp>

#include <array>
#include <chrono>
#include <utility>

#include "observe/text.hpp"
#include "pool/state_name.hpp"

namespace crewpool::detail {

std::string formatted(Duration span) {
  using namespace std::chrono_literals;
  if (span == Duration::never()) return "never";
  if (span == Duration::zero()) return "0s";
  constexpr std::array<std::pair<std::chrono::nanoseconds, const char*>, 5> units{
      {{1h, "h"}, {1min, "min"}, {1s, "s"}, {1ms, "ms"}, {1us, "us"}}};
  const std::chrono::nanoseconds exact = span.nanoseconds();
  for (const auto& [unit, suffix] : units) {
    if (exact % unit == 0ns) return std::to_string(exact / unit) + suffix;
  }
  return std::to_string(exact.count()) + "ns";
}

std::string formatted(RunState state) { return state_name(state); }

// The bindings make a new field a compile error here, so that none is left out.
std::string formatted(const PoolStats& stats) {
  const auto& [threads, active, largest, queued, completed, failed, cancelled, rejected, expired,
               ran_on_caller, overflowed, failed_thread_starts] = stats;
  return std::format(
      "threads={} active={} largest={} queued={} completed={} failed={} cancelled={} rejected={} "
      "expired={} ran_on_caller={} overflowed={} failed_thread_starts={}",
      threads, active, largest, queued, completed, failed, cancelled, rejected, expired,
      ran_on_caller, overflowed, failed_thread_starts);
}

std::string formatted(const SchedulerStats& stats) {
  const auto& [pending, active, runs, failures, misses, cancelled] = stats;
  return std::format("pending={} active={} runs={} failures={} misses={} cancelled={}", pending,
                     active, runs, failures, misses, cancelled);
}

std::string formatted(const JobCounts& counts) {
  const auto& [runs, failures, misses] = counts;
  return std::format("runs={} failures={} misses={}", runs, failures, misses);
}

std::string formatted(const Histogram& times) {
  if (times.count() == 0) return "none";
  return std::format("p50 {}, p90 {}, p99 {}, max {}, of {}", rounded(times.percentile(50)),
                     rounded(times.percentile(90)), rounded(times.percentile(99)),
                     rounded(times.max()), times.count());
}

}  // namespace crewpool::detail
