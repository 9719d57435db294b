// Gives one load to pools of several sizes, and prints how long its tasks waited in each.

#include <crewpool/crewpool.hpp>

#include <chrono>
#include <cstddef>
#include <print>
#include <random>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr Milliseconds mean_gap = 1ms;
constexpr Milliseconds mean_task = 8ms;
constexpr int tasks = 4'000;

// Tasks arrive at random and block for a random time, as calls to another service would.
crewpool::PoolTimings run_load(std::size_t threads) {
  crewpool::ThreadPool pool({.core_threads = threads, .prestart = true, .metrics = true});
  std::mt19937 random;  // the same load for every pool
  std::exponential_distribution<double> factor;
  auto arrival = std::chrono::steady_clock::now() + Milliseconds::zero();
  for (int i = 0; i < tasks; ++i) {
    arrival += mean_gap * factor(random);
    std::this_thread::sleep_until(arrival);
    pool.execute([length = mean_task * factor(random)] { std::this_thread::sleep_for(length); });
  }
  pool.wait_idle();
  return crewpool::Probe(pool).timings().value();
}

}  // namespace

int main() {
  std::println("threads wait_p50_ms wait_p99_ms run_mean_ms");
  for (const std::size_t threads : {7U, 8U, 9U, 10U, 11U, 12U, 14U, 16U, 20U}) {
    const crewpool::PoolTimings timings = run_load(threads);
    std::println("{} {:.4f} {:.4f} {:.4f}", threads,
                 Milliseconds(timings.queue_wait.percentile(50)).count(),
                 Milliseconds(timings.queue_wait.percentile(99)).count(),
                 Milliseconds(timings.run_time.mean()).count());
  }
}
