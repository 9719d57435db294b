// Work built from several tasks. Each row says what it needs beyond the Pool adapter.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "workloads/pool.hpp"

namespace bench {

// Needs then(future, f), which runs f on the pool.
template <class Pool>
Figures continuations() {
  constexpr std::size_t chains = 20;
  constexpr std::size_t steps = 1'000;
  Staffed<Pool> pool;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    for (std::size_t chain = 0; chain < chains; ++chain) {
      auto last = pool.submit([] { return std::size_t{1}; });
      for (std::size_t step = 1; step < steps; ++step) {
        last = pool.then(std::move(last), [](std::size_t count) { return count + 1; });
      }
      require(std::move(last).get() == steps, "a chain skipped a step");
    }
    return {{"time", stopwatch.wall_per(chains * steps)}};
  });
}

// Needs a type Pool::Serial, built from the pool, with execute(f).
template <class Pool>
Figures serial() {
  constexpr std::size_t tasks = 200'000;
  struct alignas(sharing_distance) Turn {
    std::size_t next = 0;
  };
  Staffed<Pool> pool;
  typename Pool::Serial executor(pool);
  return median_of([&]() -> Figures {
    Turn turn;
    const Stopwatch stopwatch;
    for (std::size_t i = 0; i < tasks; ++i) {
      executor.execute([&turn, i] {
        if (turn.next == i) ++turn.next;
        tally::add();
      });
    }
    tally::await(tasks);
    require(turn.next == tasks, "serial tasks ran out of order");
    return {{"time", stopwatch.wall_per(tasks)}};
  });
}

// Needs hop(coroutines, times, f), which waits for coroutines that call f after each hop onto the
// pool. A lone one never finds another task in its way, and a pool may make use of that.
template <class Pool>
Figures coroutine_hops(std::size_t coroutines) {
  constexpr std::size_t hops = 20'000;
  Staffed<Pool> pool;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    pool.hop(coroutines, hops / coroutines, TinyTask<8>());
    tally::await(hops);
    return {{"time", stopwatch.wall_per(hops)}};
  });
}

// Needs spawn_and_wait(count, f), which runs that many copies of f in one group.
template <class Pool>
Figures task_group() {
  constexpr std::size_t tasks = 100'000;
  Pool pool(default_workers);
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    pool.spawn_and_wait(tasks, TinyTask<>());
    tally::await(tasks);
    return {{"time", stopwatch.wall_per(tasks)}};
  });
}

template <class Pool>
Rows continuation_row() {
  return {{"continuations", continuations<Pool>}};
}

template <class Pool>
Rows serial_row() {
  return {{"serial", serial<Pool>}};
}

template <class Pool>
Rows coroutine_row() {
  return {{"coroutine-hops", [] { return coroutine_hops<Pool>(1); }},
          {"coroutine-hops-100", [] { return coroutine_hops<Pool>(100); }}};
}

template <class Pool>
Rows task_group_row() {
  return {{"task-group", task_group<Pool>}};
}

}  // namespace bench
