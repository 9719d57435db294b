// One computation, split over two threads. A ForkJoin adapter has:
//
//   explicit ForkJoin(std::size_t threads);
//   void enter(f);               // runs f where it may call the next two, and waits for it
//   void invoke(f, g);
//   void nested_for(count, f);   // calls f(i) for every i below count
//   void parallel_for(count, f); // the same, from outside
//   void uneven_for(count, f);   // optional: where a loop must be told that its iterations differ
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <thread>
#include <vector>

#include "workloads/pool.hpp"

namespace bench {

// The time of one `run`, which returns whether its result was right.
template <class Run>
Figures time_of(Run run, std::size_t operations = 1) {
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    const bool right = run();
    const Figures figures{{"time", stopwatch.wall_per(operations)}};
    require(right, "a computation gave the wrong result");
    return figures;
  });
}

template <class ForkJoin>
std::uint64_t fib(ForkJoin& pool, unsigned n) {
  if (n < 2) return n;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  pool.invoke([&] { a = fib(pool, n - 1); }, [&] { b = fib(pool, n - 2); });
  return a + b;
}

// Each mask has a bit for every square of this row that an earlier queen attacks in that direction.
template <class ForkJoin>
unsigned queens(ForkJoin& pool, unsigned columns, unsigned left, unsigned right) {
  constexpr unsigned size = 11;
  constexpr unsigned row = (1U << size) - 1;
  if (columns == row) return 1;
  std::array<unsigned, size> squares;
  std::array<unsigned, size> solutions;
  std::size_t count = 0;
  for (unsigned free = row & ~(columns | left | right); free != 0; free &= free - 1) {
    squares[count++] = free & -free;
  }
  pool.nested_for(count, [&](std::size_t i) {
    const unsigned queen = squares[i];
    solutions[i] = queens(pool, columns | queen, (left | queen) << 1U, (right | queen) >> 1U);
  });
  return std::accumulate(solutions.begin(), solutions.begin() + count, 0U);
}

template <class ForkJoin>
void quicksort(ForkJoin& pool, std::span<std::uint32_t> values) {
  if (values.size() <= 64) {
    std::ranges::sort(values);
    return;
  }
  std::swap(values[values.size() / 2], values.back());
  const auto is_less = [pivot = values.back()](std::uint32_t value) { return value < pivot; };
  const auto middle = std::partition(values.begin(), values.end() - 1, is_less);
  std::swap(*middle, values.back());
  pool.invoke([&] { quicksort(pool, {values.begin(), middle}); },
              [&] { quicksort(pool, {middle + 1, values.end()}); });
}

// Counts its leaves. Each node gives one side, either, from none to an eighth of them.
template <class ForkJoin>
std::size_t lopsided_tree(ForkJoin& pool, std::size_t leaves) {
  if (leaves == 1) return 1;
  const auto few = 1 + static_cast<std::size_t>(scatter(leaves) * static_cast<double>(leaves) / 8);
  const std::size_t on_the_left = leaves % 2 == 0 ? few : leaves - few;
  std::size_t a = 0;
  std::size_t b = 0;
  pool.invoke([&] { a = lopsided_tree(pool, on_the_left); },
              [&] { b = lopsided_tree(pool, leaves - on_the_left); });
  return a + b;
}

// `compute(pool)` runs inside, and returns whether its result was right.
template <class ForkJoin, class Compute>
Figures recursion(Compute compute) {
  ForkJoin pool(default_workers);
  return time_of([&] {
    bool right = false;
    pool.enter([&] { right = compute(pool); });
    return right;
  });
}

template <class ForkJoin>
Figures sorting() {
  ForkJoin pool(default_workers);
  std::vector<std::uint32_t> values(1'000'000);
  return median_of(
      [&]() -> Figures {
        for (std::size_t i = 0; i < values.size(); ++i) {
          values[i] = static_cast<std::uint32_t>(scatter(i) * 0x1p31);
        }
        const Stopwatch stopwatch;
        pool.enter([&] { quicksort(pool, values); });
        const double time = stopwatch.wall_per(1);
        require(std::ranges::is_sorted(values), "a sort left its values out of order");
        return {{"time", time}};
      },
      steady_samples);
}

// The time of a loop, with `loops` of them in a row, and the process's CPU time for one. That
// includes the check, during which a pool may spin.
template <class Count, class Loop>
Figures visits(std::size_t elements, std::size_t loops, Loop loop) {
  std::vector<Count> counts(elements);
  Count passes = 0;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    for (std::size_t i = 0; i < loops; ++i) loop(counts.data());
    const double time = stopwatch.wall_per(loops);
    passes = static_cast<Count>(passes + loops);
    require(std::ranges::all_of(counts, [&](Count seen) { return seen == passes; }),
            "a loop missed or repeated an index");
    return {{"time", time}, {"cpu", stopwatch.cpu_per(loops)}};
  });
}

template <class ForkJoin, class Count>
Figures increments(std::size_t elements, std::size_t loops = 1) {
  ForkJoin pool(default_workers);
  return visits<Count>(elements, loops, [&](Count* counts) {
    pool.parallel_for(elements, [counts](std::size_t i) { ++counts[i]; });
  });
}

template <class ForkJoin>
Figures nested_loops() {
  constexpr std::size_t rows = 2'000;
  constexpr std::size_t columns = 500;
  ForkJoin pool(default_workers);
  return visits<std::uint32_t>(rows * columns, 1, [&](std::uint32_t* counts) {
    pool.enter([&] {
      pool.nested_for(rows, [&](std::size_t row) {
        pool.nested_for(columns, [cells = counts + row * columns](std::size_t i) { ++cells[i]; });
      });
    });
  });
}

// A twentieth of the iterations, side by side, have nearly all the work.
template <class ForkJoin>
Figures uneven_loop() {
  constexpr std::size_t iterations = 10'000;
  ForkJoin pool(default_workers);
  return visits<std::uint32_t>(iterations, 1, [&](std::uint32_t* counts) {
    const auto body = [counts](std::size_t i) {
      if (i >= 3'000 && i < 3'500) compute(10'000);
      ++counts[i];
    };
    if constexpr (requires { pool.uneven_for(iterations, body); }) {
      pool.uneven_for(iterations, body);
    } else {
      pool.parallel_for(iterations, body);
    }
  });
}

template <class ForkJoin>
Figures short_loops() {
  constexpr std::size_t loops = 2'000;
  ForkJoin pool(default_workers);
  const std::vector<float> xs(20'000, 1);
  std::vector<float> ys(xs.size());
  return median_of([&]() -> Figures {
    std::ranges::fill(ys, 0);
    const Stopwatch stopwatch;
    for (std::size_t loop = 0; loop < loops; ++loop) {
      pool.parallel_for(xs.size(),
                        [x = xs.data(), y = ys.data()](std::size_t i) { y[i] += 2 * x[i]; });
    }
    const Figures figures{{"time", stopwatch.wall_per(loops)}, {"cpu", stopwatch.cpu_per(loops)}};
    require(std::ranges::count(ys, 2.0F * loops) == std::ssize(ys), "a loop gave the wrong sums");
    return figures;
  });
}

template <class ForkJoin>
Rows fork_join_rows() {
  static constexpr std::size_t leaves = 500'000;
  static constexpr auto fib_28 = [](ForkJoin& pool) { return fib(pool, 28) == 317'811; };
  static constexpr auto queens_11 = [](ForkJoin& pool) { return queens(pool, 0, 0, 0) == 2'680; };
  static constexpr auto tree = [](ForkJoin& pool) { return lopsided_tree(pool, leaves) == leaves; };
  return {{"fib", [] { return recursion<ForkJoin>(fib_28); }},
          {"queens", [] { return recursion<ForkJoin>(queens_11); }},
          {"quicksort", sorting<ForkJoin>},
          {"short-loops", short_loops<ForkJoin>},
          {"parallel-for", [] { return increments<ForkJoin, std::uint32_t>(1'000'000); }},
          {"unbalanced-tree", [] { return recursion<ForkJoin>(tree); }},
          {"nested-loops", nested_loops<ForkJoin>},
          {"loop-10", [] { return increments<ForkJoin, std::uint32_t>(10, 2'000); }},
          {"loop-100m", [] { return increments<ForkJoin, std::uint16_t>(100'000'000); }},
          {"uneven-loop", uneven_loop<ForkJoin>}};
}

// Needs a Pool adapter with nested_for(), which its tasks may call. One task keeps both workers in
// loops of 50 ms, while a request arrives each millisecond. Gives how long those wait to start.
template <class Pool>
Figures requests_during_loops() {
  Pool pool(default_workers);
  std::atomic<bool> enough = false;
  auto loops = pool.submit([&] {
    while (!enough) pool.nested_for(100'000, [](std::size_t) { compute(700); });
    return true;
  });
  std::this_thread::sleep_for(10ms);
  // The loops end first, since a pool may make the requests wait until they do.
  constexpr std::size_t requests = 300;
  const auto gap = [&](std::size_t i) {
    enough = i + 1 == requests;
    return 1ms;
  };
  const auto waits = paced_waits(pool, TinyTask<8>(), requests, gap);
  require(loops.get(), "the loops did not end");
  return {{"median", quantile(waits, 0.5)}, {"p99", quantile(waits, 0.99)}};
}

template <class Pool>
Rows loop_latency_row() {
  return {{"loop-latency", requests_during_loops<Pool>}};
}

}  // namespace bench
