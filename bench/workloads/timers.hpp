// Delayed and periodic tasks. A Timers adapter has:
//
//   explicit Timers(std::size_t workers);
//   class Timer {                     // built in place, never moved
//     Timer(Timers&, delay, f);
//     bool cancel();
//     bool reset(delay, f);           // f is the same again, for timers that cannot keep theirs
//   };
//   class Alarm { Alarm(Timers&, delay, f); };  // the least to keep of one that will just fire
//   void repeat(initial, period, f);            // until the adapter dies
#pragma once

#include <algorithm>
#include <cstddef>
#include <future>
#include <optional>
#include <vector>

#include "harness/contender.hpp"
#include "harness/scatter.hpp"
#include "harness/tasks.hpp"
#include "harness/threads.hpp"

namespace bench {

using namespace std::chrono_literals;

inline constexpr std::size_t timer_count = 500'000;

template <class Timers>
using TimerSlots = std::vector<std::optional<typename Timers::Timer>>;

inline Clock::duration timeout_delay(std::size_t index) { return scatter(index, 10s, 60s); }

template <class Timers>
void set_timeouts(Timers& timers, TimerSlots<Timers>& slots) {
  for (std::size_t i = 0; i < slots.size(); ++i) {
    slots[i].emplace(timers, timeout_delay(i), TinyTask<8>());
  }
}

template <class Timer>
void cancel_timeout(std::optional<Timer>& slot) {
  require(slot->cancel(), "a pending timer was not cancelled");
  slot.reset();
}

// Sets one timer, waits for it, and gives how long after its deadline it ran.
template <class Timers>
double lateness_of(Timers& timers, Clock::duration delay) {
  std::promise<Clock::time_point> promise;
  auto ran = promise.get_future();
  const auto due = Clock::now() + delay;
  const typename Timers::Timer timer(
      timers, delay, [promise = std::move(promise)]() mutable { promise.set_value(Clock::now()); });
  return Nanoseconds(ran.get() - due).count();
}

// Lets the timer thread finish what it deferred, so that deferring hides no cost.
template <class Timers>
void catch_up(Timers& timers) {
  lateness_of(timers, 1us);
}

template <class Timers>
Figures timeouts(std::size_t producers) {
  Timers timers(default_workers);
  std::vector<TimerSlots<Timers>> shares(producers);
  for (auto& share : shares) share = TimerSlots<Timers>(timer_count / producers);
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch = run_producers(producers, [&](std::size_t producer) {
      set_timeouts(timers, shares[producer]);
      for (auto& slot : shares[producer]) cancel_timeout(slot);
    });
    catch_up(timers);
    return {{"time", stopwatch.wall_per(timer_count)}};
  });
}

// Idle timeouts: each thread sets its share, and keeps putting them off. The time is for one set or
// reset. Afterwards every timer is brought forward, and must fire once.
template <class Timers>
Figures resets(std::size_t producers) {
  constexpr std::size_t pending = 100'000;
  constexpr std::size_t passes = 4;
  const auto reset = [](auto& slot, Clock::duration delay) {
    require(slot->reset(delay, TinyTask<8>()), "a pending timer was not reset");
  };
  Timers timers(default_workers);
  std::vector<TimerSlots<Timers>> shares(producers);
  return median_of([&]() -> Figures {
    for (auto& share : shares) share = TimerSlots<Timers>(pending / producers);
    const Stopwatch stopwatch = run_producers(producers, [&](std::size_t producer) {
      set_timeouts(timers, shares[producer]);
      std::size_t index = shares[producer].size();
      for (std::size_t pass = 0; pass < passes; ++pass) {
        for (auto& slot : shares[producer]) reset(slot, timeout_delay(index++));
      }
    });
    catch_up(timers);
    const double time = stopwatch.wall_per(pending * (1 + passes));
    for (auto& share : shares) {
      for (auto& slot : share) reset(slot, 0ms);
    }
    tally::await(pending);
    return {{"time", time}};
  });
}

// The cost of replacing the oldest timeout with a new one, while that many are pending.
template <class Timers>
Figures turnover(std::size_t pending) {
  constexpr std::size_t replacements = 200'000;
  Timers timers(default_workers);
  TimerSlots<Timers> slots(pending);
  set_timeouts(timers, slots);
  std::size_t oldest = 0;
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    for (std::size_t i = 0; i < replacements; ++i) {
      cancel_timeout(slots[oldest]);
      slots[oldest].emplace(timers, timeout_delay(i), TinyTask<8>());
      if (++oldest == pending) oldest = 0;
    }
    catch_up(timers);
    return {{"time", stopwatch.wall_per(replacements)}};
  });
}

// Setting the timers counts too, since the first ones fire while the last are being set.
template <class Timers>
Figures firing() {
  Timers timers(default_workers);
  std::vector<std::optional<typename Timers::Alarm>> slots(timer_count);
  return median_of([&]() -> Figures {
    const Stopwatch stopwatch;
    for (std::size_t i = 0; i < timer_count; ++i) {
      slots[i].emplace(timers, scatter(i, 0ms, 200ms), TinyTask<8>());
    }
    tally::await(timer_count);
    for (auto& slot : slots) slot.reset();
    return {{"cpu", stopwatch.cpu_per(timer_count)}};
  });
}

// Punctuality can be bought by spinning, so the CPU that each timer took is given too.
template <class Timers>
Figures lateness() {
  Timers timers(default_workers);
  catch_up(timers);
  std::vector<double> late(1'000);
  const Stopwatch stopwatch;
  for (std::size_t i = 0; i < late.size(); ++i) late[i] = lateness_of(timers, scatter(i, 1ms, 2ms));
  const double cpu = stopwatch.cpu_per(late.size());
  const auto early = std::count_if(late.begin(), late.end(), [](double by) { return by < 0; });
  return {{"median", quantile(late, 0.5)},
          {"p99", quantile(late, 0.99)},
          {"early", static_cast<double>(early)},
          {"cpu", cpu}};
}

// Includes the handle that a caller keeps in order to cancel.
template <class Timers>
Figures timer_size() {
  Timers timers(default_workers);
  catch_up(timers);
  const MemoryGauge gauge;
  TimerSlots<Timers> slots(timer_count);
  set_timeouts(timers, slots);
  catch_up(timers);
  const double slot_overhead = sizeof(slots[0]) - sizeof(*slots[0]);
  const double bytes = gauge.bytes_per(timer_count) - slot_overhead;
  for (auto& slot : slots) cancel_timeout(slot);
  return {{"pending", bytes}};
}

template <class Timers>
Figures periodic() {
  constexpr std::size_t jobs = 100'000;
  constexpr std::size_t counted_runs = 4;
  constexpr Clock::duration period = 250ms;
  return median_of([&]() -> Figures {
    Timers timers(default_workers);
    const Stopwatch stopwatch;
    for (std::size_t i = 0; i < jobs; ++i) {
      timers.repeat(scatter(i, 0ms, period), period, [runs = 0U]() mutable {
        if (++runs <= counted_runs) tally::add();
      });
    }
    tally::await(jobs * counted_runs);
    return {{"cpu", stopwatch.cpu_per(jobs * counted_runs)}};
  });
}

template <class Timers>
Rows timer_rows() {
  return {
      {"timeouts", [] { return timeouts<Timers>(1); }},
      {"firing", firing<Timers>},
      {"lateness", lateness<Timers>},
      {"timer-size", timer_size<Timers>},
      {"timer-threads-4", [] { return timeouts<Timers>(4); }},
      {"timer-resets-4", [] { return resets<Timers>(4); }},
      {"periodic", periodic<Timers>},
  };
}

template <class Timers>
Rows timer_scaling_rows() {
  return {
      {"pending-1k", [] { return turnover<Timers>(1'000); }},
      {"pending-100k", [] { return turnover<Timers>(100'000); }},
      {"pending-1m", [] { return turnover<Timers>(1'000'000); }},
      {"pending-5m", [] { return turnover<Timers>(5'000'000); }},
  };
}

}  // namespace bench
