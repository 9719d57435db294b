// Clocks, memory and statistics: the instruments that every workload reads.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;

// Two cache lines, because processors prefetch them in pairs.
inline constexpr std::size_t sharing_distance = 128;

// What a row measured, by metric. Times are in nanoseconds and sizes in bytes.
using Figures = std::map<std::string, double>;

// Wall time, and the CPU time of the whole process, since construction.
class Stopwatch {
 public:
  double wall_per(std::size_t operations) const;
  double cpu_per(std::size_t operations) const;

 private:
  static Nanoseconds process_cpu();

  Nanoseconds cpu_start_ = process_cpu();
  Clock::time_point wall_start_ = Clock::now();
};

// The growth of the process's resident memory since construction.
class MemoryGauge {
 public:
  double bytes_per(std::size_t objects) const;
  // At its greatest, if the process had not been larger before.
  double peak_bytes() const;

 private:
  static double status_bytes(std::string_view field);

  double start_ = status_bytes("VmRSS:");
};

inline double nanoseconds_since(Clock::time_point start) {
  return Nanoseconds(Clock::now() - start).count();
}

double quantile(std::vector<double> values, double fraction);

// Runs `sample` once to warm up, then until the sampling time is spent and at least `fewest` times.
// Gives each metric's median.
Figures median_of(const std::function<Figures()>& sample, int fewest = 1);
void set_sampling_time(Nanoseconds time);

inline void require(bool holds, const char* complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

}  // namespace bench
