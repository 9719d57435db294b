#include "checker/threads.hpp"

#include <cxxabi.h>

#include <array>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "checker/image.hpp"
#include "checker/mix.hpp"
#include "checker/relacy.hpp"
#include "checker/report.hpp"

namespace model {
namespace {

// When every thread sleeps, the clock jumps to the end of a sleep shorter than this, such as a
// submitter's nap. A longer one, such as a keep-alive, would only hide a lost wake-up.
constexpr Nanoseconds long_sleep = 10'000'000;
constexpr std::uint64_t most_steps = 200'000;

struct Thread {
  enum { unused, ready, asleep, ended } state = unused;
  void* (*body)(void*) = nullptr;
  void* argument = nullptr;
  std::uint64_t held_until = 0;  // a step

  const void* key = nullptr;  // null once woken
  Nanoseconds deadline = forever;
  bool sleeps_long = false;

  std::vector<std::byte> locals;
  std::vector<std::pair<void (*)(void*), void*>> at_exit;
};

// How one execution differs from the next, beyond its single choices.
struct Temper {
  std::uint64_t salt;
  unsigned switch_odds;
  unsigned hold_odds;  // among places; none if 0
  unsigned stale_odds;
  unsigned cpus;
  Nanoseconds step_time;
};

std::array<Thread, relacy::most_threads> threads;
unsigned thread_count;
unsigned current;
std::uint64_t random_state;
Temper temper;
std::uint64_t steps;
Nanoseconds time_now;
int favourite_place = -1;
bool starts_may_fail;
bool fences_refused;
bool stuck = false;

template <std::size_t count>
unsigned one_of(const std::array<unsigned, count>& values) {
  return values[choose(count)];
}

// Null if none suits.
template <class Suits>
Thread* any_thread(Suits suits) {
  Thread* chosen = nullptr;
  unsigned seen = 0;
  for (Thread& thread : std::span(threads).first(thread_count)) {
    if (suits(thread) && choose(++seen) == 0) chosen = &thread;
  }
  return chosen;
}

bool is_ready(const Thread& thread) { return thread.state == Thread::ready; }
bool is_free(const Thread& thread) { return is_ready(thread) && thread.held_until <= steps; }

bool end_a_short_sleep() {
  Nanoseconds first = forever;
  for (const Thread& thread : std::span(threads).first(thread_count)) {
    if (thread.state == Thread::asleep && !thread.sleeps_long) {
      first = std::min(first, thread.deadline);
    }
  }
  if (first != forever) pass_time(first - time_now);
  return first != forever;
}

void switch_to(const Thread& next) {
  const auto index = static_cast<unsigned>(&next - threads.data());
  if (index == current) return;
  // The exceptions being thrown and caught belong to the fiber.
  std::array<std::uintptr_t, 2> exceptions{};
  void* globals = abi::__cxa_get_globals();
  std::memcpy(exceptions.data(), globals, sizeof exceptions);
  std::memset(globals, 0, sizeof exceptions);
  current = index;
  relacy::switch_to(index);
  std::memcpy(globals, exceptions.data(), sizeof exceptions);
}

// Visits each sleeper in turn, to print its stack.
[[noreturn]] void report_deadlock() {
  stuck = true;
  const bool sleeps = std::exchange(threads[current].state, Thread::ended) == Thread::asleep;
  if (const Thread* next = any_thread([](auto& other) { return other.state == Thread::asleep; })) {
    if (sleeps) print_stack(current);
    switch_to(*next);
  }
  fail("deadlock");
}

void reschedule() {
  const Thread* next = any_thread(is_free);
  if (next == nullptr && (any_thread(is_ready) == nullptr || choose(2) == 0)) {
    if (end_a_short_sleep()) next = any_thread(is_free);
  }
  if (next == nullptr) {
    Thread* held = any_thread(is_ready);
    if (held == nullptr) report_deadlock();
    held->held_until = 0;
    next = held;
  }
  switch_to(*next);
  if (stuck) report_deadlock();
}

void count_step(Nanoseconds time) {
  if (++steps > most_steps) fail("livelock");
  pass_time(time);
}

unsigned add_thread(void* (*body)(void*), void* argument) {
  if (thread_count == threads.size()) fail("the scenario starts too many threads");
  Thread& thread = threads[thread_count];
  thread.state = Thread::ready;
  thread.body = body;
  thread.argument = argument;
  thread.held_until = 0;
  image::initialise_thread_locals(thread.locals);
  return thread_count++;
}

}  // namespace

unsigned choose(unsigned choices) {
  return static_cast<unsigned>((mix(random_state += 0x9E3779B97F4A7C15) >> 32U) * choices >> 32U);
}

void begin_threads(std::uint64_t seed, void (*body)()) {
  random_state = mix(seed);
  temper = {.salt = random_state,
            .switch_odds = one_of<4>({2, 8, 32, 256}),
            .hold_odds = one_of<4>({0, 6, 12, 24}),
            .stale_odds = one_of<3>({1, 4, 32}),
            .cpus = one_of<3>({1, 1, 4}),
            .step_time = one_of<3>({10, 100, 1000})};
  steps = 0;
  time_now = 1'000'000'000;
  thread_count = 0;
  starts_may_fail = false;
  fences_refused = false;
  const auto call = [](void* function) -> void* {
    reinterpret_cast<void (*)()>(function)();
    return nullptr;
  };
  current = add_thread(call, reinterpret_cast<void*>(body));
}

bool run_thread(unsigned index) {
  Thread& self = threads[index];
  self.body(self.argument);
  while (!self.at_exit.empty()) {
    const auto [destroy, object] = self.at_exit.back();
    self.at_exit.pop_back();
    destroy(object);
  }
  self.state = Thread::ended;
  wake_sleepers(&self, true);
  if (any_thread([](const Thread& other) { return other.state != Thread::ended; }) == nullptr) {
    return true;
  }
  reschedule();
  return false;
}

unsigned current_thread() { return current; }
unsigned threads_started() { return thread_count; }

unsigned start_thread(void* (*body)(void*), void* argument) {
  const unsigned index = add_thread(body, argument);
  relacy::order(current, index);
  trace({current, "start", nullptr, index});
  return index;
}

void join_thread(unsigned index) {
  while (threads[index].state != Thread::ended) sleep_on(&threads[index], forever);
  relacy::order(index, current);
}

void let_starts_fail() { starts_may_fail = true; }

bool start_fails() {
  if (!starts_may_fail) return false;
  step(__LINE__);
  return thread_count == threads.size() || choose(2) == 0;
}

void at_thread_exit(void (*destroy)(void*), void* object) {
  threads[current].at_exit.emplace_back(destroy, object);
}

std::byte* thread_locals() { return threads[current].locals.data(); }

void step(int place) {
  count_step(temper.step_time);
  const bool holds_here = temper.hold_odds != 0 &&
                          (place == favourite_place ||
                           mix(temper.salt + static_cast<unsigned>(place)) % temper.hold_odds == 0);
  if (holds_here && choose(3) == 0) {
    threads[current].held_until = steps + (4U << choose(9));
  } else if (choose(temper.switch_odds) != 0) {
    return;
  }
  reschedule();
}

void hold_often_at(int place) { favourite_place = place; }

void yield() {
  count_step(10'000);
  // Often enough for a held thread to get on, and seldom enough for a bounded spin to run out.
  const bool frees = choose(16) == 0;
  const Thread* next = any_thread([&](const Thread& other) {
    return &other != &threads[current] && (frees ? is_ready(other) : is_free(other));
  });
  if (next != nullptr) switch_to(*next);
}

void assume_no_preemption() {
  temper.hold_odds = 0;
  temper.switch_odds = std::max(temper.switch_odds, 8U);
  for (Thread& thread : threads) thread.held_until = 0;
}

bool fence_all_threads() {
  if (fences_refused) return false;
  step(__LINE__);
  // The kernel interrupts them one by one, and the rest run on meanwhile.
  for (unsigned other = 0; other < thread_count; ++other) {
    if (other == current) continue;
    relacy::order(current, other);
    relacy::order(other, current);
    step(__LINE__);
  }
  return true;
}

void refuse_fences() { fences_refused = true; }

bool sleep_on(const void* key, Nanoseconds deadline) {
  if (deadline <= time_now) return false;
  Thread& self = threads[current];
  self.state = Thread::asleep;
  self.key = key;
  self.deadline = deadline;
  self.sleeps_long = deadline - time_now >= long_sleep;
  trace({current, "sleep", key});
  reschedule();
  trace({current, self.key == nullptr ? "woken" : "timed out", key});
  return self.key == nullptr;
}

void wake_sleepers(const void* key, bool all) {
  trace({current, "wake", key});
  const auto sleeps = [&](auto& other) {
    return other.state == Thread::asleep && other.key == key;
  };
  while (Thread* sleeper = any_thread(sleeps)) {
    sleeper->state = Thread::ready;
    sleeper->key = nullptr;
    if (!all) return;
  }
}

Nanoseconds read_clock() {
  count_step(5 * temper.step_time);
  return time_now;
}

void pass_time(Nanoseconds span) {
  time_now += span;
  for (Thread& thread : std::span(threads).first(thread_count)) {
    if (thread.state == Thread::asleep && thread.deadline <= time_now) thread.state = Thread::ready;
  }
}

unsigned cpu_count() { return temper.cpus; }
bool load_may_be_stale() { return choose(temper.stale_odds) == 0; }

}  // namespace model
