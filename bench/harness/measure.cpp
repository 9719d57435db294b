#include "harness/measure.hpp"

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
  return (status_bytes("VmRSS:") - start_) / static_cast<double>(objects);
}

double MemoryGauge::peak_bytes() const { return status_bytes("VmHWM:") - start_; }

double MemoryGauge::status_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field;) continue;
  double kibibytes = 0;
  status >> kibibytes;
  require(status.good(), "cannot read /proc/self/status");
  return 1024 * kibibytes;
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
