#include "harness/tally.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <thread>

#include "harness/measure.hpp"

namespace bench::tally {
namespace {

constexpr Nanoseconds shortest_nap = std::chrono::microseconds(10);

std::mutex counters_mutex;
std::deque<Counter> counters;
std::uint64_t awaited = 0;

std::uint64_t total() {
  const std::scoped_lock lock(counters_mutex);
  std::uint64_t sum = 0;
  for (const Counter& counter : counters) sum += counter.value.load(std::memory_order_acquire);
  return sum;
}

// Half the time that the rest should take, so that looks are rare until the end is near. Capped
// by the time already waited, because an early estimate is a poor one.
Nanoseconds next_nap(Nanoseconds waited, std::uint64_t finished, std::uint64_t left) {
  const double rest = static_cast<double>(left) / static_cast<double>(finished + 1);
  return std::max(shortest_nap, waited * std::min(rest, 1.0) / 2);
}

}  // namespace

Counter* new_counter() {
  const std::scoped_lock lock(counters_mutex);
  return &counters.emplace_back();
}

void await(std::uint64_t tasks) {
  awaited += tasks;
  const auto start = Clock::now();
  const std::uint64_t at_start = total();
  for (std::uint64_t done = at_start; done != awaited; done = total()) {
    require(done < awaited, "a task ran twice, or after it was cancelled");
    std::this_thread::sleep_for(next_nap(Clock::now() - start, done - at_start, awaited - done));
  }
}

}  // namespace bench::tally
