#pragma once

// What the scheduler's threads sleep on: for each clock, a word to be woken through, and the time
// at which its thread will wake anyway. Only an earlier timer is worth a system call.

#include <crewpool/schedule/time.hpp>

#include <array>
#include <chrono>
#include <cstddef>

#include "platform/wait_list.hpp"
#include "schedule/clock.hpp"
#include "schedule/steady_sleep.hpp"

namespace crewpool::detail {

// Every call needs the mutex held. A thread sleeps on its waiter() with the mutex released, or in
// steady_sleep().
class Alarms {
 public:
  Alarms(Mutex& mutex, const Clock& clock) noexcept
      : mutex_(mutex), clock_(clock), steady_sleep_(mutex) {}

  WaitList::Waiter& waiter(ClockKind kind) noexcept { return of(kind).waiter; }

  SteadySleep& steady_sleep() noexcept { return steady_sleep_; }

  // Ticks::min() says that the thread needs no waking for any timer.
  void set(ClockKind kind, Ticks time) noexcept { of(kind).set_for = time; }
  // Under a ManualClock, whoever moves it sees to the timers that are not due already.
  void set_for_overdue_only() noexcept {
    for (const ClockKind kind : {ClockKind::steady, ClockKind::wall}) {
      set(kind, plus(clock_.read(kind), Ticks(1)));
    }
  }

  void wake(ClockKind kind) noexcept {
    set(kind, Ticks::min());
    // No thread of its own watches a manual wall clock.
    if (kind == ClockKind::wall && !clock_.is_real()) return wake(ClockKind::steady);
    if (waiter(kind).notify() && !bring_forward(kind, Ticks::min())) {
      mutex_.wake_after_unlock(&waiter(kind).woken);
    }
  }
  void wake_if_earlier(ClockKind kind, Ticks time) noexcept {
    if (time >= of(kind).set_for) return;
    bring_forward(kind, time) ? set(kind, time) : wake(kind);
  }

 private:
  struct Alarm {
    WaitList::Waiter waiter;
    Ticks set_for = Ticks::min();
  };

  bool bring_forward(ClockKind kind, Ticks time) noexcept {
    return kind == ClockKind::steady && steady_sleep_.bring_forward(Instant(time));
  }

  Alarm& of(ClockKind kind) noexcept { return alarms_[static_cast<std::size_t>(kind)]; }

  Mutex& mutex_;
  const Clock& clock_;
  std::array<Alarm, 2> alarms_;
  SteadySleep steady_sleep_;
};

}  // namespace crewpool::detail
