#pragma once

// Waiting without sleeping, for the moments when sleeping costs more.

#include <crewpool/platform/duration.hpp>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "platform/os.hpp"

namespace crewpool::detail {

inline void relax(unsigned times = 1) noexcept {
  for (unsigned i = 0; i < times; ++i) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elifdef __aarch64__
    __asm__ __volatile__("isb");
#endif
  }
}

// Starts to fetch a line that the caller is about to write.
inline void prefetch_to_write([[maybe_unused]] const void* address) noexcept {
#ifdef __x86_64__
  __asm__("prefetchw (%0)" : : "r"(address));  // the builtin emits this only under -mprfchw
#elifdef __GNUC__
  __builtin_prefetch(address, 1);
#endif
}

// With one CPU, whoever we wait for cannot run until we give way. Each thread looks at its own
// affinity once, so that one that is pinned does not turn spinning off for the rest.
inline bool spinning_can_help() noexcept {
  static constinit Atomic<bool> several_cpus{false};  // relaxed: either answer is safe
  static constinit thread_local bool has_looked = false;
  if (several_cpus.load(relaxed)) return true;
  if (std::exchange(has_looked, true) || os::schedulable_cpus() == 1) return false;
  several_cpus.store(true, relaxed);
  return true;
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

// Polls for about a microsecond, `gap` pauses apart.
template <class Ready>
bool spin_briefly(Ready ready, unsigned gap = 1) {
  constexpr unsigned pauses = 32;
  for (unsigned spent = 0; spent < pauses && spinning_can_help(); spent += gap) {
    relax(gap);
    if (ready()) return true;
  }
  return false;
}

// Polls for a few microseconds, with no system call.
template <class Ready>
bool poll_eagerly(Ready ready) {
  bool is_ready = ready();
  for (int round = 0; round < 4 && !is_ready; ++round) is_ready = spin_briefly(ready);
  return is_ready;
}

// Polls until a time that is at most microseconds away.
template <class Ready>
bool spin_until_time(Instant time, Ready ready) {
  for (; now() < time; std::this_thread::yield()) {
    if (ready() || spin_briefly(ready, 2)) return true;
  }
  return false;
}

// Polls for an event before its caller sleeps, and learns from how that went.
class Spinner {
 public:
  template <class Ready>
  bool spin_until(Ready ready, unsigned gap = 1) {
    if (ready()) return true;
    if (yields_first_ > 0) {
      --yields_first_;
      if (ready_after_yield(ready)) return true;
      yields_first_ = 0;
    }
    for (Instant give_up = never; !spin_briefly(ready, gap);) {
      const Instant time = now();
      if (!polling_pays_ || time >= give_up) return false;
      if (ready_after_yield(ready)) {
        if (give_up == never) yields_first_ = 15;
        break;
      }
      give_up = std::min(give_up, time + patience);
    }
    return true;
  }

  // Polling pays only if the event comes about as soon as a wake-up would.
  void slept_since(Instant start) noexcept { polling_pays_ = now() - start < 4 * patience; }

 private:
  template <class Ready>
  static bool ready_after_yield(Ready& ready) {
    std::this_thread::yield();
    return ready();
  }

  static constexpr std::chrono::microseconds patience{25};
  bool polling_pays_ = true;
  // If only a yield brought the event, its source is probably queued on this very CPU.
  unsigned yields_first_ = 0;
};

}  // namespace crewpool::detail
