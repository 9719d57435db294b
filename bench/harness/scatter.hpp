// Repeatable random numbers, so that every contender meets the same delays and arrivals.
#pragma once

#include <chrono>
#include <cstdint>

#include "harness/measure.hpp"

namespace bench {

// Hashes an index to [0, 1).
inline double scatter(std::uint64_t index) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  std::uint64_t bits = (index + 1) * golden_ratio;
  bits = (bits ^ (bits >> 32)) * golden_ratio;
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

inline Clock::duration scatter(std::uint64_t index, Nanoseconds low, Nanoseconds high) {
  return std::chrono::duration_cast<Clock::duration>(low + (high - low) * scatter(index));
}

}  // namespace bench
