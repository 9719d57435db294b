#pragma once

// The buckets are decimal: 0 to 100 ns one by one, then 110, 120 ... 1000, then 1100, 1200 and so
// on. Binary ones are a little quicker to find, but could not say exactly how many tasks took at
// most 250 ms, and that is how objectives are written.

#include <crewpool/platform/atomic.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "pool/counter.hpp"

namespace crewpool::detail {

inline constexpr std::size_t buckets_per_decade = 90;
inline constexpr std::size_t last_bucket = 100 + 12 * buckets_per_decade;  // it has no upper end

// `span` is not negative.
constexpr std::size_t bucket_of(std::chrono::nanoseconds span) noexcept {
  auto digits = static_cast<std::uint64_t>(span.count());
  std::size_t below = 0;
  for (; digits > 100; below += buckets_per_decade) digits = (digits + 9) / 10;
  return std::min(below + static_cast<std::size_t>(digits), last_bucket);
}

constexpr std::chrono::nanoseconds top_of(std::size_t bucket) noexcept {
  if (bucket == last_bucket) return std::chrono::nanoseconds::max();
  std::chrono::nanoseconds unit{1};
  for (; bucket > 100; bucket -= buckets_per_decade) unit *= 10;
  return unit * static_cast<std::int64_t>(bucket);
}

// A histogram that one thread at a time adds to, and any thread reads. All is relaxed, as in
// Counter: a reading is exact at rest, and otherwise its parts may be a task apart.
class LiveHistogram {
 public:
  void add(std::chrono::nanoseconds span) noexcept {
    span = std::max(span, std::chrono::nanoseconds::zero());
    counts_[bucket_of(span)].add();
    sum_.store(sum_.load(relaxed) + static_cast<double>(span.count()), relaxed);
    if (span > max_.load(relaxed)) max_.store(span, relaxed);
  }
  void add(const LiveHistogram& other) noexcept {
    for (std::size_t bucket = 0; bucket <= last_bucket; ++bucket) {
      counts_[bucket].add(other.count_in(bucket));
    }
    sum_.store(sum() + other.sum(), relaxed);
    max_.store(std::max(max(), other.max()), relaxed);
  }

  std::uint64_t count_in(std::size_t bucket) const noexcept { return counts_[bucket].read(); }
  double sum() const noexcept { return sum_.load(relaxed); }
  std::chrono::nanoseconds max() const noexcept { return max_.load(relaxed); }

 private:
  Atomic<double> sum_{0};
  Atomic<std::chrono::nanoseconds> max_{};
  std::array<Counter, last_bucket + 1> counts_;
};

}  // namespace crewpool::detail
