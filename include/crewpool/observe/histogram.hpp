#pragma once

#include <crewpool/platform/duration.hpp>
#include <crewpool/platform/export.hpp>

#include <chrono>
#include <cstdint>
#include <vector>

namespace crewpool {

namespace detail {
struct HistogramAccess;
}

/// A distribution of durations, each rounded up to two significant decimal digits. A plain value:
/// any number of threads may read one that none is changing. Nothing throws unless it says so.
class CREWPOOL_API Histogram {
 public:
  /// Adds one duration. A negative one counts as zero. May throw std::bad_alloc.
  void add(Duration span);

  /// How many durations it holds.
  std::uint64_t count() const noexcept;
  /// How many are at most `limit`. Exact if that has two significant digits, as 250 ms does, and is
  /// under a day. Any other limit is rounded down to such a one.
  std::uint64_t count_at_most(Duration limit) const noexcept;

  /// Their sum, not rounded.
  std::chrono::duration<double> sum() const noexcept { return Sum(sum_); }
  /// Their mean, not rounded. Zero while it is empty.
  std::chrono::nanoseconds mean() const noexcept;
  /// The longest, not rounded. Zero while it is empty.
  std::chrono::nanoseconds max() const noexcept { return max_; }

  /// The duration that `percent` of them do not exceed: never too low, and under a day at most 10%
  /// too high. Zero while it is empty. Throws std::invalid_argument outside 0 to 100.
  std::chrono::nanoseconds percentile(double percent) const;

  /// What was added after `earlier`, a previous reading of the same histogram. Its max() is only as
  /// exact as a percentile. Throws std::invalid_argument if `earlier` holds what this does not.
  Histogram since(const Histogram& earlier) const;

 private:
  friend struct detail::HistogramAccess;
  using Sum =
      std::chrono::duration<double, std::nano>;  // the waits of a long queue overflow 64 bits

  std::vector<std::uint64_t> counts_;  // by bucket, up to the last one in use
  double sum_ = 0;
  std::chrono::nanoseconds max_{};
};

}  // namespace crewpool
