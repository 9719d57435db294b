// Far more threads than cores. Each row reports its cost beside that of a smaller or barer job.
#pragma once

#include <cstddef>
#include <latch>
#include <optional>
#include <thread>
#include <vector>

#include "workloads/pool.hpp"

namespace bench {

inline constexpr std::size_t many_workers = 3'000;

inline double release_and_join_bare_threads() {
  std::latch started(many_workers);
  std::latch released(1);
  std::vector<std::jthread> threads(many_workers);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      started.count_down();
      released.wait();
    });
  }
  started.wait();
  const Stopwatch stopwatch;
  released.count_down();
  threads.clear();
  return stopwatch.wall_per(many_workers);
}

// Needs a pool that joins its threads when it is destroyed, and wait_idle().
template <class Pool>
Rows close_row() {
  const auto sample = []() -> Figures {
    const double bare = release_and_join_bare_threads();
    std::optional<Staffed<Pool>> pool(many_workers);
    pool->wait_idle();
    const Stopwatch stopwatch;
    pool.reset();
    const double time = stopwatch.wall_per(many_workers);
    return {{"time", time}, {"bare", bare}, {"ratio", time / bare}};
  };
  return {{"close-3000", [=] { return median_of(sample); }}};
}

// Needs a type Pool::Serial, built from the pool, with execute(f).
template <class Pool>
Rows serial_submitters_row() {
  const auto measure = []() -> Figures {
    Staffed<Pool> pool;
    typename Pool::Serial executor(pool);
    const auto time_with = [&](std::size_t submitters) {
      constexpr std::size_t tasks = 2'000'000;
      const Stopwatch stopwatch = run_producers(submitters, [&](std::size_t) {
        for (std::size_t i = 0; i < tasks / submitters; ++i) executor.execute(TinyTask<>());
      });
      tally::await(tasks);
      return stopwatch.wall_per(tasks);
    };
    return median_of([&]() -> Figures {
      const double few = time_with(4);
      const double time = time_with(500);
      return {{"time", time}, {"with-4", few}, {"ratio", time / few}};
    });
  };
  return {{"serial-500", measure}};
}

}  // namespace bench
