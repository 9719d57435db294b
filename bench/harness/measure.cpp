#include "harness/measure.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <fstream>

namespace bench {
namespace {

Nanoseconds sampling_time = std::chrono::milliseconds(100);

}  // namespace

double Stopwatch::wall_per(std::size_t operations) const {
  return nanoseconds_since(wall_start_) / static_cast<double>(operations);
}

double Stopwatch::cpu_per(std::size_t operations) const {
  return (process_cpu() - cpu_start_).count() / static_cast<double>(operations);
}

Nanoseconds Stopwatch::process_cpu() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

double MemoryGauge::bytes_per(std::size_t objects) const {
  return (resident_bytes() - start_) / static_cast<double>(objects);
}

double MemoryGauge::resident_bytes() {
  std::ifstream statm("/proc/self/statm");
  double mapped_pages = 0;
  double resident_pages = 0;
  statm >> mapped_pages >> resident_pages;
  require(statm.good(), "cannot read /proc/self/statm");
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double rank = fraction * static_cast<double>(values.size() - 1);
  const double below = values.at(static_cast<std::size_t>(std::floor(rank)));
  const double above = values.at(static_cast<std::size_t>(std::ceil(rank)));
  return std::lerp(below, above, rank - std::floor(rank));
}

Figures median_of(const std::function<Figures()>& sample, int fewest) {
  sample();
  std::map<std::string, std::vector<double>> samples;
  const auto end = Clock::now() + sampling_time;
  do {
    for (const auto& [metric, value] : sample()) samples[metric].push_back(value);
  } while (--fewest > 0 || Clock::now() < end);

  Figures medians;
  for (const auto& [metric, values] : samples) medians[metric] = quantile(values, 0.5);
  return medians;
}

void set_sampling_time(Nanoseconds time) { sampling_time = time; }

}  // namespace bench
