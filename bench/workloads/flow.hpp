// Flow control, alone and under contention. Each row says what its adapter needs.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include "workloads/pool.hpp"

namespace bench {

inline constexpr std::size_t contending_threads = 4;
inline constexpr std::size_t channel_capacity = 64;

// The time of one `operation(i)`, which returns whether it worked.
template <class Operation>
Figures alone(Operation operation) {
  constexpr std::uint64_t operations = 100'000;
  std::jthread([] {
  }).join();  // a process that never had a second thread may skip atomic operations
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    for (std::uint64_t i = 0; i < operations; ++i) require(operation(i), "an operation failed");
    return {{"time", stopwatch.wall_per(operations)}};
  });
}

struct Contest {
  std::uint64_t operations;
  double time;  // for each
};

// For a fixed time, since with a fixed count one thread could finish before the next has begun.
template <class Operation>
Contest contend(Operation operation) {
  constexpr std::uint64_t between_looks = 64;
  std::atomic<std::uint64_t> total = 0;
  const auto end = Clock::now() + 30ms;
  const Stopwatch stopwatch = run_producers(contending_threads, [&](std::size_t) {
    std::uint64_t done = 0;
    for (; Clock::now() < end || done == 0; done += between_looks) {
      for (std::uint64_t i = 0; i < between_looks; ++i) operation();
    }
    total += done;
  });
  return {total, stopwatch.wall_per(total)};
}

// Needs Semaphore(permits), with hold(f) and try_hold(f), which call f while they have a permit.
template <class Semaphore>
Rows semaphore_rows() {
  const auto without_waiting = [] {
    Semaphore semaphore(1);
    return alone([&](std::uint64_t) { return semaphore.try_hold([] {}); });
  };
  const auto uncontended = [] {
    Semaphore semaphore(1);
    return alone([&](std::uint64_t) { return semaphore.hold([] {}), true; });
  };
  const auto contended = [] {
    Semaphore semaphore(1);
    return median_of([&]() -> Figures {
      alignas(sharing_distance) std::uint64_t turns = 0;
      const Contest contest = contend([&] { semaphore.hold([&] { ++turns; }); });
      require(turns == contest.operations, "two threads held one permit");
      return {{"time", contest.time}};
    });
  };
  return {{"semaphore-try", without_waiting},
          {"semaphore-alone", uncontended},
          {"semaphore-threads", contended}};
}

// Needs take_turns(coroutines, times, count). Each coroutine takes the only permit that many times,
// and with it reads `count`, hops onto the pool, and writes one more.
template <class Pool>
Rows semaphore_coroutines_row() {
  const auto measure = [] {
    constexpr std::size_t coroutines = 100;
    constexpr std::size_t times = 200;
    Staffed<Pool> pool;
    return median_of([&]() -> Figures {
      alignas(sharing_distance) std::size_t count = 0;
      const Stopwatch stopwatch;
      pool.take_turns(coroutines, times, count);
      require(count == coroutines * times, "two coroutines held one permit");
      return {{"time", stopwatch.wall_per(count)}};
    });
  };
  return {{"semaphore-coroutines", measure}};
}

// Needs Channel(capacity), with try_send(item) and try_receive(), which gives an optional.
template <class Channel>
Rows channel_try_row() {
  const auto measure = [] {
    Channel channel(channel_capacity);
    return alone(
        [&](std::uint64_t i) { return channel.try_send(i) && channel.try_receive() == i; });
  };
  return {{"channel-try", measure}};
}

// `pass(pairs, items)` has that many senders each send 0 to items - 1, and as many receivers each
// take that many. It returns the sum of what they took.
template <class Pass>
Figures passing(std::size_t pairs, Pass pass) {
  constexpr std::uint64_t items = 10'000;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    require(pass(pairs, items) == pairs * items * (items - 1) / 2, "a channel lost an item");
    return {{"time", stopwatch.wall_per(pairs * items)}};
  });
}

// Needs send(item) and receive(), which block.
template <class Channel>
Rows channel_thread_rows() {
  const auto uncontended = [] {
    Channel channel(channel_capacity);
    return alone([&](std::uint64_t i) { return channel.send(i), channel.receive() == i; });
  };
  const auto contended = [] {
    Channel channel(channel_capacity);
    return passing(contending_threads / 2, [&](std::size_t pairs, std::uint64_t items) {
      std::atomic<std::uint64_t> total = 0;
      run_producers(2 * pairs, [&](std::size_t thread) {
        std::uint64_t sum = 0;
        for (std::uint64_t i = 0; i < items; ++i) {
          thread < pairs ? channel.send(i) : void(sum += channel.receive());
        }
        total += sum;
      });
      return total.load();
    });
  };
  return {{"channel-alone", uncontended}, {"channel-threads", contended}};
}

// Needs pass(pairs, items), as above, between coroutines on the pool.
template <class Pool>
Rows channel_coroutines_row() {
  const auto measure = [] {
    Staffed<Pool> pool;
    return passing(4, [&](auto pairs, auto items) { return pool.pass(pairs, items); });
  };
  return {{"channel-coroutines", measure}};
}

template <class Limited>
void require_limit(Limited& limited, std::size_t limit) {
  constexpr std::size_t tasks = 100;
  std::atomic<std::size_t> running = 0;
  std::atomic<bool> went_over = false;
  for (std::size_t i = 0; i < tasks; ++i) {
    limited.execute([&] {
      if (++running > limit) went_over = true;
      std::this_thread::sleep_for(50us);
      --running;
      tally::add();
    });
  }
  tally::await(tasks);
  require(!went_over, "more tasks ran at once than the limit allows");
}

// Needs Limited(workers, limit), with execute(f): a pool, and a limit on the tasks that it runs.
template <class Limited>
Rows limited_rows() {
  const auto measure = [](std::size_t producers, std::size_t workers, std::size_t limit) {
    Limited limited(workers, limit);
    require_limit(limited, limit);
    return median_of([&] { return flood(limited, TinyTask<>(), 40'000, producers); });
  };
  return {{"limited-alone", [=] { return measure(1, default_workers, 100); }},
          {"limited-threads", [=] { return measure(contending_threads, 4, 2); }}};
}

// Needs RateLimiter(per_second, burst), with try_acquire() and acquire(), which blocks. Tokens
// never run out, or the rate would be all that is measured.
template <class RateLimiter>
Rows rate_rows() {
  static constexpr std::size_t plenty = 1'000'000'000;
  const auto without_waiting = [] {
    RateLimiter limiter(plenty, plenty);
    return alone([&](std::uint64_t) { return limiter.try_acquire(); });
  };
  const auto uncontended = [] {
    RateLimiter limiter(plenty, plenty);
    return alone([&](std::uint64_t) { return limiter.acquire(), true; });
  };
  const auto contended = [] {
    RateLimiter limiter(plenty, plenty);
    const auto take = [&] { require(limiter.try_acquire(), "a token was refused"); };
    return median_of([&]() -> Figures { return {{"time", contend(take).time}}; });
  };
  return {{"rate-try", without_waiting}, {"rate-alone", uncontended}, {"rate-threads", contended}};
}

// The resident bytes for each of a million waiters. `wait()` adds one, and returns its handle.
template <class Wait>
Figures waiter_size(Wait wait) {
  constexpr std::size_t waiters = 1'000'000;
  std::vector<decltype(wait())> handles;
  handles.reserve(waiters);
  const MemoryGauge gauge;
  while (handles.size() < waiters) handles.push_back(wait());
  return {{"size", gauge.bytes_per(waiters)}};
}

}  // namespace bench
