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

// Needs await_each(tasks), which waits for a coroutine on the pool. That submits tasks that return
// 1, awaits each in turn, and returns their sum.
template <class Pool>
Figures coroutine_awaits() {
  constexpr std::size_t tasks = 20'000;
  Staffed<Pool> pool;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    require(pool.await_each(tasks) == tasks, "a coroutine got the wrong result");
    return {{"time", stopwatch.wall_per(tasks)}};
  });
}

// Needs fib(n), in which each call is a coroutine that hops onto the pool and awaits its two
// children.
template <class Pool>
Figures coroutine_fib() {
  Staffed<Pool> pool;
  const MemoryGauge gauge;
  Figures figures = median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    require(pool.fib(28) == 317'811, "a computation gave the wrong result");
    return {{"time", stopwatch.wall_per(1)}};
  });
  figures["peak"] = gauge.peak_bytes() / 1e6;  // in MB
  return figures;
}

// What a service pays for a request. Needs request(id, limit, next), which sets a context to `id`,
// submits a task that returns that, and adds a timeout and the continuation `next`.
template <class Service>
Figures request() {
  constexpr std::uint64_t in_flight = 256;
  constexpr std::uint64_t requests = 80 * in_flight;
  Staffed<Service> service;
  const auto start = [&](std::uint64_t id) {
    return service.request(id, 30s, [](std::uint64_t seen) { return seen + 1; });
  };
  std::vector<decltype(start(0))> replies;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    for (std::uint64_t id = 0; id < in_flight; ++id) replies.push_back(start(id));
    for (std::uint64_t id = 0; id < requests; ++id) {
      auto& oldest = replies[id % in_flight];
      require(std::move(oldest).get() == id + 1, "a request saw another's context");
      if (id + in_flight < requests) oldest = start(id + in_flight);
    }
    replies.clear();
    return {{"time", stopwatch.wall_per(requests)}, {"cpu", stopwatch.cpu_per(requests)}};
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
Rows awaiting_rows() {
  return {{"coroutine-awaits", coroutine_awaits<Pool>}, {"coroutine-fib", coroutine_fib<Pool>}};
}

template <class Service>
Rows request_row() {
  return {{"request", request<Service>}};
}

template <class Pool>
Rows task_group_row() {
  return {{"task-group", task_group<Pool>}};
}

}  // namespace bench
