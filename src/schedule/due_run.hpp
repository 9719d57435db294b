#pragma once

#include <crewpool/schedule/timer.hpp>

#include <utility>

#include "schedule/timetable.hpp"

namespace crewpool::detail {

// What goes through the pool's queue for a due timer. It does nothing if the timer has been
// withdrawn meanwhile.
class DueRun : Accepted, BytewiseMovable {
 public:
  // `running` if the caller has already taken the timer's turn.
  explicit DueRun(Ref<Timer> timer, Timer::Phase from = Timer::Phase::dispatched) noexcept
      : timer_(std::move(timer)), has_turn_(from == Timer::Phase::running) {}
  DueRun(DueRun&&) noexcept = default;

  // The pool dropped it: a hook threw, or the pool was stopped.
  ~DueRun() { spend(/*runs=*/false); }
  void operator()() { spend(/*runs=*/true); }

 private:
  void spend(bool runs) noexcept {
    const Ref<Timer> timer = std::move(timer_);
    if (!timer || !(has_turn_ || timer->leave_dispatched(Timer::Phase::running))) return;
    const Timetable::Serving serving(timer->timetable());  // a stopped pool hands this to anyone
    if (!runs) return timer->miss_run();
    announce(*timer);
    timer->run();
  }

  static void announce(const Timer& timer) noexcept {
    WorkerObserver* observer = timer.timetable().pool().observer_of_this_thread();
    if (observer == nullptr) return;
    observer->task_named(timer.name());
    observer->timer_fired(minus(timer.timetable().clock().read(timer.clock()), timer.due));
  }

  Ref<Timer> timer_;
  bool has_turn_;
};

}  // namespace crewpool::detail
