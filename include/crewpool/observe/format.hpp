// std::format for durations, states and statistics.
#pragma once

#include <crewpool/observe/histogram.hpp>
#include <crewpool/platform/duration.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/pool/stats.hpp>
#include <crewpool/schedule/options.hpp>

#include <concepts>
#include <format>
#include <string>
#include <string_view>

namespace crewpool::detail {

CREWPOOL_API std::string formatted(Duration span);
CREWPOOL_API std::string formatted(RunState state);
CREWPOOL_API std::string formatted(const PoolStats& stats);
CREWPOOL_API std::string formatted(const SchedulerStats& stats);
CREWPOOL_API std::string formatted(const JobCounts& counts);
CREWPOOL_API std::string formatted(const Histogram& times);

template <class T, class... Listed>
concept ListedIn = (std::same_as<T, Listed> || ...);

// By name, since a std::chrono duration converts to Duration and has a formatter already.
template <class T>
concept Formatted =
    ListedIn<T, Duration, RunState, PoolStats, SchedulerStats, JobCounts, Histogram>;

}  // namespace crewpool::detail

/// @cond INTERNAL
// As a partial specialisation, it gives way to a program's own formatter for any of these types.
template <crewpool::detail::Formatted T>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): every T is crewpool's
struct std::formatter<T> : private std::formatter<std::string_view> {  // or a range would quote it
  using std::formatter<std::string_view>::parse;

  template <class Context>
  auto format(const T& value, Context& context) const {
    return std::formatter<std::string_view>::format(crewpool::detail::formatted(value), context);
  }
};
/// @endcond
