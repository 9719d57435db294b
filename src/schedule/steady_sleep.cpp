#include "schedule/steady_sleep.hpp"

#include <algorithm>

namespace crewpool::detail {

// When to ask to be woken, in order to be running at `time`. A short sleep gets no lead: it is part
// of a stream of timers, whose workers are awake. A long one gets at least a nanosecond, by which
// sleep() knows to measure how late it woke.
Instant SteadySleep::with_lead(Instant time) const noexcept {
  constexpr std::chrono::microseconds short_sleep{500};
  if (time == never || time <= now() + short_sleep) return time;
  return time - oversleep_ * 7 / 8 - std::chrono::nanoseconds(1);
}

void SteadySleep::until(Instant time, WaitList::Waiter& waiter) noexcept {
  mutex_.assert_held();
  if (!waiter.notified() && time > now()) sleep(time, waiter);
}

void SteadySleep::sleep(Instant time, WaitList::Waiter& waiter) noexcept {
  constexpr std::chrono::nanoseconds longest_lead = std::chrono::microseconds(80);
  end_ = time;
  const Instant wake_at = wake_at_ = with_lead(time);
  const os::AlarmClock& alarm = alarm_ ? *alarm_ : alarm_.emplace();
  const bool is_set = is_on_alarm_ = alarm.set(wake_at);
  {
    const Unlocked unlocked(mutex_);
    is_set ? alarm.wait() : void(os::wait(waiter.woken, WaitList::by_timeout, wake_at));
  }
  is_on_alarm_ = false;

  const Instant woke_at = now();
  if (waiter.notified() || wake_at_ == end_ || woke_at < wake_at_) return;
  oversleep_ += (std::min(woke_at - wake_at_, longest_lead) - oversleep_) / 8;
  const Instant end = end_;
  if (woke_at >= end) return;
  const Unlocked unlocked(mutex_);
  spin_until_time(end, [&] { return waiter.notified(); });
}

bool SteadySleep::bring_forward(Instant time) noexcept {
  mutex_.assert_held();
  if (!is_on_alarm_ || !alarm_) return false;
  if (time >= end_) return true;
  end_ = time;
  wake_at_ = std::min(wake_at_, with_lead(time));
  return alarm_->set(wake_at_);
}

void SteadySleep::close() noexcept {
  mutex_.assert_held();
  alarm_.reset();
}

}  // namespace crewpool::detail
