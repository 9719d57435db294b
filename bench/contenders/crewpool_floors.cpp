// What the machine itself takes for the steps that a row cannot do without. No library is involved.

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <semaphore>
#include <thread>
#include <utility>
#include <vector>

#include "harness/contender.hpp"
#include "harness/measure.hpp"
#include "harness/scatter.hpp"

namespace {

using namespace std::chrono_literals;
using namespace bench;

struct alignas(sharing_distance) Word : std::atomic<std::size_t> {};

double time_each(std::size_t times, auto operation) {
  const auto sample = [&]() -> Figures {
    const Stopwatch stopwatch;
    for (std::size_t i = 0; i < times; ++i) operation();
    return {{"time", stopwatch.wall_per(times)}};
  };
  return median_of(sample).at("time");
}

// Each time it calls `half(0)` here and `half(1)` on a thread that spins, and waits for both.
double time_on_two_threads(auto half) {
  Word asked{};
  Word done{};
  const std::jthread other([&](const std::stop_token& stop) {
    for (std::size_t served = 0; !stop.stop_requested();) {
      if (asked.load(std::memory_order_acquire) == served) continue;
      half(1);
      done.store(++served, std::memory_order_release);
    }
  });
  std::size_t round = 0;
  return time_each(2'000, [&] {
    asked.store(++round, std::memory_order_release);
    half(0);
    while (done.load(std::memory_order_acquire) != round) continue;
  });
}

Figures basics() {
  Word word{};
  const auto swap = [&] {
    std::size_t seen = word.load(std::memory_order_relaxed);
    word.compare_exchange_strong(seen, seen + 1);
  };
  return {{"atomic", time_each(100'000, swap)},
          {"clock", time_each(100'000, Clock::now)},
          {"line-round-trip", time_on_two_threads([](std::size_t) {})}};
}

[[gnu::noinline]] void add_twice(const float* x, float* y, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) y[i] += 2 * x[i];
}

// The loop of short-loops.
Figures loop() {
  const std::vector<float> x(20'000, 1);
  std::vector<float> y(x.size());
  const std::size_t half = x.size() / 2;
  const auto run_half = [&](std::size_t which) {
    add_twice(&x[which * half], &y[which * half], half);
  };
  return {{"one-thread", time_each(2'000, [&] { run_half(0), run_half(1); })},
          {"two-threads", time_on_two_threads(run_half)}};
}

// As in lateness, where one thread keeps time and wakes another for the job.
Figures lone_timer() {
  constexpr std::size_t timers = 500;
  const int alarm = timerfd_create(CLOCK_MONOTONIC, 0);
  require(alarm >= 0, "cannot make a timerfd");
  std::binary_semaphore due(0);
  std::binary_semaphore ran(0);
  const std::jthread timekeeper([&] {
    for (std::uint64_t i = 0, count = 0; i < timers; ++i, due.release()) {
      require(read(alarm, &count, sizeof count) > 0, "cannot read a timerfd");
    }
    close(alarm);
  });
  const std::jthread worker([&] {
    for (std::size_t i = 0; i < timers; ++i, ran.release()) due.acquire();
  });
  const Stopwatch stopwatch;
  for (std::size_t i = 0; i < timers; ++i, ran.acquire()) {
    const itimerspec setting{{}, {0, scatter(i, 1ms, 2ms) / 1ns}};
    timerfd_settime(alarm, 0, &setting, nullptr);
  }
  return {{"cpu", stopwatch.cpu_per(timers)}};
}

// As in timeouts, with no allocation and no order. Setting one reads the clock and links it under a
// lock. Cancelling it races its firing, and then unlinks it.
Figures timeouts() {
  struct Timer {
    std::atomic<bool> pending;
    Clock::time_point due;
    Timer* previous = this;
    Timer* next = this;
  };
  std::vector<Timer> timers(500'000);
  Timer list;
  std::atomic_flag lock;
  const auto locked = [&](auto change) {
    while (lock.test_and_set(std::memory_order_acquire)) continue;
    change();
    lock.clear(std::memory_order_release);
  };
  const auto set_and_cancel = [&] {
    for (Timer& timer : timers) {
      timer.pending.store(true, std::memory_order_relaxed);
      timer.due = Clock::now() + 10s;
      locked([&] {
        timer.next = &list;
        timer.previous = std::exchange(list.previous, &timer);
        timer.previous->next = &timer;
      });
    }
    for (Timer& timer : timers) {
      require(timer.pending.exchange(false), "a timer was not pending");
      locked([&] {
        timer.previous->next = timer.next;
        timer.next->previous = timer.previous;
      });
    }
  };
  return {{"time", time_each(1, set_and_cancel) / static_cast<double>(timers.size())}};
}

// As in spawn-tree, through a FIFO ring that any thread could use: a swap at each end, and a cache
// line a task. One thread does it all, so no line moves between cores.
Figures spawn_tree() {
  constexpr unsigned levels = 18;
  struct alignas(64) Task {
    unsigned levels;
  };
  std::vector<Task> ring(1U << (levels - 1));
  Word head{};
  Word tail{};
  const auto advance = [&](Word& end) -> Task& {
    std::size_t seen = end.load(std::memory_order_relaxed);
    while (!end.compare_exchange_weak(seen, seen + 1)) continue;
    return ring[seen & (ring.size() - 1)];
  };
  const auto run_tree = [&] {
    for (advance(tail) = {levels}; head != tail;) {
      const Task task = advance(head);
      for (int child = 0; child < 2 && task.levels > 1; ++child) advance(tail) = {task.levels - 1};
    }
  };
  return {{"time", time_each(1, run_tree) / ((1U << levels) - 1)}};
}

// As in lifecycle: two threads are started, one of them gives a result, and both are joined.
Figures lifecycle() {
  const auto start_and_join = [] {
    std::binary_semaphore result(0);
    std::counting_semaphore end(0);
    const std::jthread first([&] { end.acquire(); });
    const std::jthread second([&] {
      result.release();
      end.acquire();
    });
    result.acquire();
    end.release(2);
  };
  return {{"time", time_each(1, start_and_join)}};
}

// The calls of coroutine-fib that wait in a FIFO queue at once, at one cache line each.
Figures fifo_tree() {
  std::deque<unsigned> queue{28};
  std::size_t most = 0;
  for (; !queue.empty(); queue.pop_front()) {
    if (const unsigned n = queue.front(); n >= 2) queue.insert(queue.end(), {n - 1, n - 2});
    most = std::max(most, queue.size());
  }
  return {{"peak", 64e-6 * static_cast<double>(most)}};
}

}  // namespace

int main(int argc, char** argv) {
  return contender_main(argc, argv,
                        {Rows{{"floor", basics},
                              {"floor-loop", loop},
                              {"floor-timer", lone_timer},
                              {"floor-timeouts", timeouts},
                              {"floor-tree", spawn_tree},
                              {"floor-lifecycle", lifecycle},
                              {"floor-fifo", fifo_tree}}});
}
