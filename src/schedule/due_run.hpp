#pragma once

#include <crewpool/schedule/detail/timer.hpp>

#include <utility>

#include "schedule/timetable.hpp"
#include "task/task_access.hpp"

namespace crewpool::detail {

// What goes through the pool's queue for a due timer. It does nothing if the timer has been
// withdrawn meanwhile.
class DueRun : Accepted, Withdrawable, BytewiseMovable {
 public:
  static constexpr Prefetch prefetches = Prefetch::large_job;

  // `from` is `running` if the caller has already claimed this run.
  static Task make(Ref<Timer> timer, Timer::Phase from, Context for_hooks) noexcept {
    Task task = DueRun(std::move(timer), from == Timer::Phase::running);
    TaskAccess::context(task) = std::move(for_hooks);
    return task;
  }

  DueRun(DueRun&&) noexcept = default;

  // The pool dropped it: a hook threw, or the pool was stopped.
  ~DueRun() { spend(/*runs=*/false); }
  void operator()() { spend(/*runs=*/true); }

  bool commit() noexcept {
    is_claimed_ = timer_ && (is_claimed_ || timer_->leave_dispatched(Timer::Phase::running));
    if (!is_claimed_) timer_ = {};
    return is_claimed_;
  }

 private:
  DueRun(Ref<Timer> timer, bool is_claimed) noexcept
      : timer_(std::move(timer)), is_claimed_(is_claimed) {}

  void spend(bool runs) noexcept {
    if (!commit()) return;
    Ref<Timer> timer = std::move(timer_);
    // A stopped pool hands this to anyone.
    const AsyncWork::Scope scope(timer->timetable().async_work());
    if (!runs) return timer->miss_run();
    timer->timetable().pool_client().record_start(*timer);
    Timer& due = *timer;
    due.run(std::move(timer));
  }

  Ref<Timer> timer_;  // first: see Prefetch
  bool is_claimed_;
};

}  // namespace crewpool::detail
