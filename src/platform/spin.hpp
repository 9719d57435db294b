#pragma once

// Waiting without sleeping, for the moments when sleeping costs more.

#include <crewpool/platform/duration.hpp>

#include <algorithm>
#include <chrono>
#include <thread>

#include "platform/os.hpp"

namespace crewpool::detail {

inline void relax(unsigned times = 1) noexcept {
  for (unsigned i = 0; i < times; ++i) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ __volatile__("isb");
#endif
  }
}

// Starts to fetch a line that the caller is about to write.
inline void prefetch_to_write([[maybe_unused]] const void* address) noexcept {
#if defined(__x86_64__)
  __asm__("prefetchw (%0)" : : "r"(address));  // the builtin emits this only under -mprfchw
#elif defined(__GNUC__)
  __builtin_prefetch(address, 1);
#endif
}

// With one CPU, whoever we wait for cannot run until we give way.
inline bool spinning_can_help() noexcept {
  static const bool several_cpus = os::schedulable_cpus() > 1;
  return several_cpus;
}

// Waits for a thread that is a few instructions from done, unless it was preempted. Ends in sleeps,
// so that a waiter of higher priority cannot starve it.
class Backoff {
 public:
  void pause() noexcept {
    if (round_ < spins) {
      relax(1U << round_);
    } else if (round_ < spins + yields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      return;
    }
    ++round_;
  }

  bool would_sleep() const noexcept { return round_ == spins + yields; }

 private:
  static constexpr unsigned spins = 5;
  static constexpr unsigned yields = 32;
  unsigned round_ = 0;
};

// Polls for an event before its caller sleeps. Polling pays only if the event comes sooner than a
// wake-up would, so the length of the last sleep decides how long the next poll lasts.
class Spinner {
 public:
  template <class Ready>
  bool spin_until(Ready ready, unsigned gap = 1) {
    if (ready()) return true;
    Instant give_up = never;
    for (;;) {
      for (unsigned spent = 0; spent < round && spinning_can_help(); spent += gap) {
        relax(gap);
        if (ready()) return true;
      }
      if (!hopeful_) return false;
      const Instant time = now();
      if (time >= give_up) return false;
      give_up = std::min(give_up, time + patience);
      std::this_thread::yield();  // whoever we wait for may be queued on this CPU
      if (ready()) return true;
    }
  }

  void slept_since(Instant start) noexcept { hopeful_ = now() - start < 3 * patience; }

 private:
  static constexpr unsigned round = 32;
  static constexpr std::chrono::microseconds patience{20};
  bool hopeful_ = true;
};

}  // namespace crewpool::detail
