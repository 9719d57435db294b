#pragma once

#include <crewpool/schedule/timer.hpp>

#include <utility>

namespace crewpool::detail {

// What goes through the pool's queue for a due timer. It does nothing if the timer has been
// withdrawn meanwhile.
class DueRun : Accepted, BytewiseMovable {
 public:
  explicit DueRun(Ref<Timer> timer) noexcept : timer_(std::move(timer)) {}
  DueRun(DueRun&&) noexcept = default;

  // The pool dropped it: a hook threw, or the pool was stopped.
  ~DueRun() {
    if (timer_ && timer_->leave_dispatched(Timer::Phase::running)) timer_->miss_run();
  }

  void operator()() {
    const Ref<Timer> timer = std::move(timer_);
    if (timer && timer->leave_dispatched(Timer::Phase::running)) timer->run();
  }

 private:
  Ref<Timer> timer_;
};

}  // namespace crewpool::detail
