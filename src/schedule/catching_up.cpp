// Following a ManualClock. The thread that moves the clock dispatches what comes due.

#include <algorithm>

#include "schedule/timetable.hpp"

namespace crewpool::detail {

using namespace std::chrono_literals;

bool Timetable::catch_up(Wait wait) {
  if (inherited()) return false;
  Lock lock(mutex_);
  bool any = run_due_jobs(lock, wait);
  while (wait == Wait::yes) {
    {
      const Unlocked unlocked(lock);
      any = woken_->look(PendingSet::Look::only).any_advancing || any;
      woken_->wait_while_advancing();
    }
    if (!run_due_jobs(lock, wait)) break;
    any = true;
  }
  return any;
}

bool Timetable::run_due_jobs(Lock& lock, Wait wait) {
  set_virtual_alarms();  // first: a job that starts below may add one that is due, and wait for it
  const auto at_rest = [this] { return active() == 0 && !dispatcher_; };
  bool any = false;
  for (; !at_rest() || time_to_next_locked() <= 0ns; any = true) {
    if (!dispatcher_) {
      dispatch_due(lock);
      // The timekeeper stood aside meanwhile, and a job may wait for one that it has just added.
      if (!ready_.alone() || drained() || time_to_next_locked() <= 0ns) ring(ClockKind::steady);
    }
    if (wait == Wait::no) {
      ring(ClockKind::steady);
      break;
    }
    {
      // Test jobs are short, and a day of them should not pay for a sleep each.
      const Unlocked unlocked(lock);
      static constinit thread_local Spinner spinner;
      const auto comes_to_rest = [&] {
        const Lock looking(mutex_);
        return at_rest();
      };
      spinner.spin_until(comes_to_rest, 8);
    }
    watchers_.wait_until(lock, never, at_rest);
  }
  return any;
}

// Only a timer that is due already need ring: whoever moves the clock sees to the later ones.
void Timetable::set_virtual_alarms() noexcept {
  for (const ClockKind kind : {ClockKind::steady, ClockKind::wall}) {
    alarm_of(kind).set_for = plus(clock_.read(kind), 1ns);
  }
}

Ticks Timetable::time_to_next() {
  if (inherited()) return Ticks::max();
  const Lock lock(mutex_);
  return time_to_next_locked();
}

Ticks Timetable::time_to_next_locked() noexcept {
  const auto time_to = [this](ClockKind kind) {
    const Ticks next = store_of(kind).next_due();
    return next == Ticks::max() ? next : minus(next, clock_.read(kind));
  };
  return std::min(time_to(ClockKind::steady), time_to(ClockKind::wall));
}

}  // namespace crewpool::detail
