// What only some pools can do. Each row says what it needs beyond the Pool adapter.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "workloads/pool.hpp"

namespace bench {

inline constexpr std::size_t small_queue_capacity = 16;

// These two need execute() to block: on a queue of small_queue_capacity, and on no queue at all.
template <class Pool>
Rows small_queue_row() {
  return {{"queue-16", [] { return post<Pool>(1, 2, 50'000); }}};
}

template <class Pool>
Rows hand_off_row() {
  return {{"hand-off", [] { return post<Pool>(1, 2, 10'000); }}};
}

// Needs a pool that starts empty, and adds a thread sooner than queue a task.
template <class Pool>
Rows threads_first_row() {
  const auto sample = [] {
    Pool pool(16);
    return flood(pool, TinyTask<>());
  };
  return {{"threads-first", [=] { return median_of(sample); }}};
}

inline constexpr int priority_levels = 3;

template <class Pool>
void require_priority_order() {
  constexpr int tasks = 30 * priority_levels;
  std::vector<int> order;
  Pool pool(1);
  {
    const HeldWorkers held(pool, 1);
    for (int i = 0; i < tasks; ++i) {
      const int level = i % priority_levels;
      pool.execute_at(level, [&order, level] {
        order.push_back(level);
        tally::add();
      });
    }
  }
  tally::await(tasks);
  require(std::ranges::is_sorted(order, std::ranges::greater()),
          "a task overtook one of higher priority");
}

// Needs execute_at(level, f), where the higher of the priority_levels, from 0, start first.
template <class Pool>
Figures priorities() {
  require_priority_order<Pool>();
  Staffed<Pool> pool;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    for (std::size_t i = 0; i < flood_size; ++i) {
      pool.execute_at(static_cast<int>(scatter(i) * priority_levels), TinyTask<>());
    }
    tally::await(flood_size);
    return {{"time", stopwatch.wall_per(flood_size)}};
  });
}

template <class Pool>
Rows priorities_row() {
  return {{"priorities", priorities<Pool>}};
}

// Needs a pool that wraps each task, and a context that follows tasks: the static enter_request(id)
// gives a scope, within which the static request_id() gives that id.
template <class Pool>
Rows context_row() {
  const auto measure = [] {
    const auto task = [] { tally::add(Pool::request_id()); };
    Staffed<Pool> pool;
    const auto scope = Pool::enter_request(1);
    return median_of([&] { return flood(pool, task); });
  };
  return {{"context", measure}};
}

// Needs a second pool that times its tasks. This is post-1x2 on both.
template <class Plain, class Metered>
Rows metrics_row() {
  const auto measure = []() -> Figures {
    const double off = post<Plain>(1, 2).at("time");
    const double on = post<Metered>(1, 2).at("time");
    return {{"off", off}, {"on", on}, {"added", on - off}};
  };
  return {{"metrics", measure}};
}

// Needs futures with cancel(). Timed until a later task has run, which covers lazy removal.
template <class Pool>
Figures submit_then_cancel() {
  constexpr std::size_t tasks = 50'000;
  Staffed<Pool> pool;
  std::vector<decltype(pool.submit(TinyTask<>()))> results;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    {
      const HeldWorkers held(pool, default_workers);
      for (std::size_t i = 0; i < tasks; ++i) results.push_back(pool.submit(TinyTask<>()));
      for (auto& result : results) require(result.cancel(), "a queued task was not cancelled");
      results.clear();
    }
    pool.submit([] {}).get();
    return {{"time", stopwatch.wall_per(tasks)}};
  });
}

template <class Pool>
Rows cancel_row() {
  return {{"cancel", submit_then_cancel<Pool>}};
}

// Needs a pool that starts and joins threads of its own.
template <class Pool>
Rows lifecycle_row() {
  const auto sample = []() -> Figures {
    const Stopwatch stopwatch;
    {
      Pool pool(default_workers);
      for (std::size_t i = 0; i < default_workers; ++i) pool.execute([] {});
      require(pool.submit([] { return true; }).get(), "a future gave the wrong result");
    }
    return {{"time", stopwatch.wall_per(1)}};
  };
  return {{"lifecycle", [=] { return median_of(sample); }}};
}

}  // namespace bench
