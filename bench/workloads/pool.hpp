// What any thread pool can do. A Pool adapter has:
//
//   explicit Pool(std::size_t workers);
//   void execute(f);
//   auto submit(f);  // a future with get()
//   void spawn(f);   // optional: for use from a task, where the pool has a faster way for that
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <thread>
#include <utility>
#include <vector>

#include "harness/contender.hpp"
#include "harness/scatter.hpp"
#include "harness/tasks.hpp"
#include "harness/threads.hpp"

namespace bench {

using namespace std::chrono_literals;

inline constexpr std::size_t flood_size = 400'000;

// For rows that one stall of the machine would decide, since pools differ little on them.
inline constexpr int steady_samples = 5;

// Time per task, from the first submission until the last task has run.
template <class Pool, class Task>
Figures flood(Pool& pool, Task task, std::size_t tasks = flood_size, std::size_t producers = 1) {
  const std::size_t share = tasks / producers;
  const Stopwatch stopwatch = run_producers(producers, [&pool, task, share](std::size_t) {
    for (std::size_t left = share; left > 0; --left) pool.execute(Task(task));
  });
  tally::await(tasks);
  return {{"time", stopwatch.wall_per(tasks)}};
}

template <class Pool, class Task = TinyTask<>>
Figures post(std::size_t producers, std::size_t workers, std::size_t tasks = flood_size) {
  Staffed<Pool> pool(workers);
  return median_of([&] { return flood(pool, Task(), tasks, producers); });
}

// Submits a batch, then gets each result.
template <class Pool>
Figures futures(std::size_t batch, std::size_t batches) {
  Staffed<Pool> pool;
  const auto submit = [&](std::size_t i) { return pool.submit([i] { return i; }); };
  std::vector<decltype(submit(0))> results;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    for (std::size_t round = 0; round < batches; ++round) {
      for (std::size_t i = 0; i < batch; ++i) results.push_back(submit(i));
      for (std::size_t i = 0; i < batch; ++i) {
        require(std::move(results[i]).get() == i, "a future gave the wrong result");
      }
      results.clear();
    }
    return {{"time", stopwatch.wall_per(batch * batches)},
            {"cpu", stopwatch.cpu_per(batch * batches)}};
  });
}

template <class Pool>
Figures real_work(Nanoseconds length) {
  Staffed<Pool> pool;
  const auto tasks = static_cast<std::size_t>(80ms / length);
  const auto sample = [&] {
    Figures figures = flood(pool, BusyTask(length), tasks);
    figures["efficiency"] = 100 * length.count() / default_workers / figures["time"];
    return figures;
  };
  return median_of(sample, steady_samples);
}

// Submits `task` after each gap(i), sleeping in between. Gives how long each one waited to start.
template <class Pool, class Task, class Gap>
std::vector<double> paced_waits(Pool& pool, Task task, std::size_t tasks, Gap gap) {
  std::vector<double> waits(tasks);
  auto arrival = Clock::now();
  for (std::size_t i = 0; i < tasks; ++i) {
    arrival += std::chrono::duration_cast<Clock::duration>(gap(i));
    std::this_thread::sleep_until(arrival);
    pool.execute([task, wait = &waits[i], submitted = Clock::now()] {
      *wait = nanoseconds_since(submitted);
      task();
    });
  }
  tally::await(tasks);
  return waits;
}

template <class Pool>
Figures trickle() {
  constexpr std::size_t tasks = 100;
  Staffed<Pool> pool;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    const auto waits = paced_waits(pool, TinyTask<8>(), tasks, [](std::size_t) { return 1ms; });
    return {{"cpu", stopwatch.cpu_per(tasks)}, {"wake", quantile(waits, 0.5)}};
  });
}

// Poisson arrivals that keep the workers busy for the given share of the time.
template <class Pool>
Figures queue_wait(double load) {
  constexpr Nanoseconds length = 200us;
  const Nanoseconds mean_gap = length / (default_workers * load);
  const auto gap = [&](std::size_t i) { return mean_gap * -std::log1p(-scatter(i)); };
  Staffed<Pool> pool;
  const auto sample = [&]() -> Figures {
    return {{"p99", quantile(paced_waits(pool, BusyTask(length), 1'000, gap), 0.99)}};
  };
  return median_of(sample, steady_samples);
}

// Measured once, since a second pass would reuse the memory of the first.
template <class Pool>
Figures backlog() {
  constexpr std::size_t tasks = 1'000'000;
  Staffed<Pool> pool;
  const MemoryGauge gauge;
  Figures figures;
  {
    const HeldWorkers held(pool, default_workers);
    for (std::size_t i = 0; i < tasks; ++i) pool.execute(TinyTask<>());
    figures["queued"] = gauge.bytes_per(tasks);
  }
  tally::await(tasks);
  std::this_thread::sleep_for(50ms);  // Workers may tidy up on their way to sleep.
  figures["drained"] = std::max(0.0, gauge.bytes_per(tasks));
  return figures;
}

template <class Pool>
struct TreeTask {
  void operator()() const {
    if (levels > 1) {
      spawn_child();
      spawn_child();
    }
    tally::add();
  }

  void spawn_child() const {
    if constexpr (requires { pool->spawn(*this); }) {
      pool->spawn(TreeTask{pool, levels - 1});
    } else {
      pool->execute(TreeTask{pool, levels - 1});
    }
  }

  Pool* pool;
  int levels;
};

template <class Pool>
Figures spawn_tree() {
  constexpr int levels = 18;
  constexpr std::size_t tasks = (1U << levels) - 1;
  Staffed<Pool> pool;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    pool.execute(TreeTask<Pool>{&pool, levels});
    tally::await(tasks);
    return {{"time", stopwatch.wall_per(tasks)}};
  });
}

struct SleepingTask {
  void operator()() const {
    std::this_thread::sleep_for(1ms);
    tally::add();
  }
};

// The sleeps set a floor under the time that every sound pool reaches, so CPU tells more.
template <class Pool>
Figures sleepers() {
  constexpr std::size_t tasks = 10'000;
  Staffed<Pool> pool(200);
  const auto sample = [&] {
    const Stopwatch stopwatch;
    Figures figures = flood(pool, SleepingTask(), tasks);
    figures["cpu"] = stopwatch.cpu_per(tasks);
    return figures;
  };
  return median_of(sample, steady_samples);
}

// `Unbounded` stands in for a pool whose default queue cannot hold the backlog.
template <class Pool, class Unbounded = Pool>
Rows pool_rows() {
  return {
      {"post-1x2", [] { return post<Pool>(1, 2); }},
      {"post-4x2", [] { return post<Pool>(4, 2); }},
      {"post-1x16", [] { return post<Pool>(1, 16); }},
      {"futures", [] { return futures<Pool>(1'000, 20); }},
      {"round-trip", [] { return futures<Pool>(1, 1'000); }},
      {"work-1us", [] { return real_work<Pool>(1us); }},
      {"work-10us", [] { return real_work<Pool>(10us); }},
      {"work-100us", [] { return real_work<Pool>(100us); }},
      {"trickle", trickle<Pool>},
      {"backlog", backlog<Unbounded>},
      {"capture-8", [] { return post<Pool, TinyTask<8>>(1, 2); }},
      {"capture-48", [] { return post<Pool, TinyTask<48>>(1, 2); }},
      {"capture-256", [] { return post<Pool, TinyTask<256>>(1, 2); }},
      {"spawn-tree", spawn_tree<Pool>},
      {"producers-16", [] { return post<Pool>(16, 2); }},
      {"sleepers-200", sleepers<Pool>},
      {"load-50", [] { return queue_wait<Pool>(0.5); }},
      {"load-90", [] { return queue_wait<Pool>(0.9); }},
  };
}

}  // namespace bench
