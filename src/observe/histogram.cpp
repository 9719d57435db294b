#include <crewpool/observe/histogram.hpp>

#include <cmath>
#include <limits>
#include <numeric>
#include <string>

#include "observe/readings.hpp"
#include "pool/live_histogram.hpp"
#include "task/require.hpp"

namespace crewpool {

void Histogram::add(Duration span) {
  const std::chrono::nanoseconds value = std::max(span, Duration::zero()).nanoseconds();
  const std::size_t bucket = detail::bucket_of(value);
  if (bucket >= counts_.size()) counts_.resize(bucket + 1);
  ++counts_[bucket];
  sum_ += static_cast<double>(value.count());
  max_ = std::max(max_, value);
}

std::uint64_t Histogram::count() const noexcept {
  return std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});
}

std::uint64_t Histogram::count_at_most(Duration limit) const noexcept {
  if (limit < Duration::zero()) return 0;
  std::size_t end = detail::bucket_of(limit.nanoseconds());
  if (detail::top_of(end) == limit.nanoseconds()) ++end;
  return std::accumulate(counts_.data(), counts_.data() + std::min(end, counts_.size()),
                         std::uint64_t{0});
}

std::chrono::nanoseconds Histogram::mean() const noexcept {
  const std::uint64_t all = count();
  return all == 0 ? max_ : Duration(Sum(sum_ / static_cast<double>(all))).nanoseconds();
}

std::chrono::nanoseconds Histogram::percentile(double percent) const {
  if (!(percent >= 0 && percent <= 100)) {
    detail::throw_invalid("percent", std::to_string(percent), "it must be from 0 to 100");
  }
  // Rounding can leave a whole rank just above itself: 99.9 * 41000 / 100 is 40959.00000000001.
  constexpr double less_rounding = 1 - 4 * std::numeric_limits<double>::epsilon();
  const double share = percent * static_cast<double>(count()) / 100;
  const double rank = std::max(std::ceil(share * less_rounding), 1.0);
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    seen += counts_[bucket];
    if (static_cast<double>(seen) >= rank) return std::min(detail::top_of(bucket), max_);
  }
  return max_;
}

Histogram Histogram::since(const Histogram& earlier) const {
  Histogram rest = *this;
  for (std::size_t bucket = 0; bucket < earlier.counts_.size(); ++bucket) {
    if (bucket >= counts_.size() || counts_[bucket] < earlier.counts_[bucket]) {
      detail::throw_invalid("earlier", "no part of this histogram",
                            "it must be a previous reading");
    }
    rest.counts_[bucket] -= earlier.counts_[bucket];
  }
  while (!rest.counts_.empty() && rest.counts_.back() == 0) rest.counts_.pop_back();
  if (rest.counts_.empty()) return {};
  rest.sum_ = std::max(sum_ - earlier.sum_, 0.0);
  rest.max_ = std::min(detail::top_of(rest.counts_.size() - 1), max_);
  return rest;
}

void detail::HistogramAccess::add(Histogram& total, const LiveHistogram& part) {
  for (std::size_t bucket = 0; bucket <= last_bucket; ++bucket) {
    const std::uint64_t count = part.count_in(bucket);
    if (count == 0) continue;
    if (bucket >= total.counts_.size()) total.counts_.resize(bucket + 1);
    total.counts_[bucket] += count;
  }
  total.sum_ += part.sum();
  total.max_ = std::max(total.max_, part.max());
}

}  // namespace crewpool
