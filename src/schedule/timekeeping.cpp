// The timekeeper: sleep until something is due, and dispatch it.
//
// One thread cannot sleep on two clocks. So the first wall-clock job starts a second thread, which
// sleeps on that clock, where the kernel follows its steps, and only rings the first.

#include <algorithm>
#include <optional>

#include "schedule/timetable.hpp"
#include "task/spare_threads.hpp"

namespace crewpool::detail {

using namespace std::chrono_literals;

void Timetable::start_alarm(ClockKind kind) {
  Alarm& alarm = alarm_of(kind);
  if (alarm.thread || (kind == ClockKind::wall && !clock_.is_real())) return;
  os::with_signals_blocked([&] {
    alarm.thread = os::start_thread(
        [self = shared_from_this(), kind] {
          os::name_this_thread(self->name(), 0);
          os::sharpen_timeouts();
          kind == ClockKind::steady ? self->keep_time() : self->watch_wall_clock();
        },
        /*stack_size=*/0);
  });
}

void Timetable::ring(ClockKind kind) noexcept {
  Alarm& alarm = alarm_of(kind);
  alarm.set_for = Ticks::min();
  if (kind == ClockKind::wall && !clock_.is_real()) return ring(ClockKind::steady);
  if (alarm.bell.notify()) mutex_.wake_after_unlock(&alarm.bell.woken);
}

// `is_done` may release the lock, and may say when to ask it again.
template <class IsDone>
void Timetable::keep_time_until(Lock& lock, IsDone is_done) {
  for (Instant ask_again = never;;) {
    alarm_of(ClockKind::steady).bell.reset();
    const std::size_t fired = dispatch_due(lock);
    if (is_done(ask_again)) return;
    inboxes_.sorting() ? let_others_in(lock) : sleep(lock, fired, ask_again);
  }
}

void Timetable::keep_time() {
  const Serving serving(*this);
  Lock lock(mutex_);
  keep_time_until(lock, [&](Instant& ask_again) { return has_ended(lock, ask_again); });
  state_ = RunState::tidying;
  ring(ClockKind::wall);
  const bool stays_on = timekeeper_stays_on_ = armed() > 0;
  {
    const auto wall_watcher = std::move(alarm_of(ClockKind::wall).thread);
    const Unlocked unlocked(lock);
    if (wall_watcher) wall_watcher->join();
    // Its own pool may be unable to end before one of the timeouts has fired.
    stays_on ? run_on_spare_thread([self = shared_from_this()] { self->terminate(); })
             : terminate();
  }
  if (stays_on) keep_time_until(lock, [this](Instant& /*ask_again*/) { return armed() == 0; });
  retain(timers_added_ + inboxes_.totals().added);  // until now, this thread has stood in for them
}

void Timetable::watch_wall_clock() {
  Alarm& alarm = alarm_of(ClockKind::wall);
  for (Lock lock(mutex_); state_ < RunState::tidying;) {
    alarm.bell.reset();
    Ticks next = store_of(ClockKind::wall).next_due();
    if (next <= clock_.read(ClockKind::wall)) {
      ring(ClockKind::steady);
      next = Ticks::max();  // the timekeeper rings back when it has collected
    }
    alarm.set_for = next;
    const Unlocked unlocked(lock);
    os::wait(alarm.bell.woken, WaitList::by_timeout, WallTime(next));
  }
}

void Timetable::sleep(Lock& lock, std::size_t just_fired, Instant at_most) {
  // A wake-up costs as much as hundreds of timers, so a dense stream of them goes in batches.
  constexpr auto batch_time_per_timer = 5us;
  constexpr auto longest_batch = 500us;
  constexpr std::chrono::nanoseconds longest_lead = 80us;

  Alarm& alarm = alarm_of(ClockKind::steady);
  const Instant start = now();
  // While another thread dispatches, what is due is its business, and it rings afterwards.
  const Ticks next_due = store_of(ClockKind::steady).next_due();
  alarm.set_for = dispatcher_ ? Ticks::min() : std::min(next_due, inboxes_.next_sorting());
  Instant until = clock_.is_real() && !dispatcher_ ? Instant(alarm.set_for) : never;
  if (!clock_.is_real()) {
    if (!dispatcher_ && time_to_next_locked() <= 0ns) return;
    set_virtual_alarms();
  }

  const auto batch_time = std::min<std::chrono::nanoseconds>(
      batch_time_per_timer * static_cast<std::int64_t>(just_fired), longest_batch);
  if (just_fired > 1 && clock_.is_real() && until < start + batch_time) {
    until = start + batch_time;
    alarm.set_for = Ticks::min();
  }
  until = std::min(until, at_most);
  const bool turned_down = !ready_.alone() && !dispatcher_;
  const bool wants_room = turned_down && pool_was_full_;  // else there is room, and it would spin
  // After a long sleep, wake early enough for a worker to wake as well, and spin for the rest.
  const bool leads = until != never && until == Instant(next_due) && until > start + longest_batch;
  const Instant wake_at = leads ? until - std::min(3 * oversleep_, longest_lead) : until;

  std::optional<Instant> woke_at;
  {
    const Unlocked unlocked(lock);
    if (wants_room ? !pool_->ring_when_room(alarm.bell) : turned_down) {
      os::wait(alarm.bell.woken, WaitList::by_timeout, std::min(until, start + Pool::thread_retry));
    } else if (!os::wait(alarm.bell.woken, WaitList::by_timeout, wake_at) && leads) {
      woke_at = now();
      pool_->expect_task(until);
      spin_until_time(until, [&] { return alarm.bell.notified(); });
    }
    if (wants_room) pool_->stop_ringing(alarm.bell);
  }
  alarm.set_for = Ticks::min();
  if (woke_at) oversleep_ += (std::min(*woke_at - wake_at, longest_lead) - oversleep_) / 8;
}

}  // namespace crewpool::detail
