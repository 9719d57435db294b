// The timekeeper: sleep until something is due, collect it, and hand it to the pool.
//
// One thread cannot sleep on two clocks. So the first wall-clock job starts a second thread, which
// sleeps on that clock, where the kernel follows its steps, and only rings the first.

#include <algorithm>
#include <array>
#include <span>

#include "schedule/due_run.hpp"
#include "schedule/timetable.hpp"

namespace crewpool::detail {

using namespace std::chrono_literals;

namespace {

void let_others_in(std::unique_lock<Mutex>& lock) noexcept {
  const Unlocked unlocked(lock);
  relax(4);
}

}  // namespace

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
  if (alarm.bell.ring()) mutex_.wake_after_unlock(&alarm.bell.woken);
}

void Timetable::keep_time() {
  const Serving serving(*this);
  Lock lock(mutex_);
  for (;;) {
    alarm_of(ClockKind::steady).bell.reset();
    const std::size_t fired = dispatch_due(lock);
    if (drained()) break;
    inboxes_.sorting() ? let_others_in(lock) : sleep(lock, fired);
  }

  state_ = RunState::tidying;
  ring(ClockKind::wall);
  {
    const auto wall_watcher = std::move(alarm_of(ClockKind::wall).thread);
    const Unlocked unlocked(lock);
    if (wall_watcher) wall_watcher->join();
    own_pool_.reset();
  }
  state_ = RunState::terminated;
  watchers_.wake_all();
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

void Timetable::sleep(Lock& lock, std::size_t just_fired) {
  // A wake-up costs as much as hundreds of timers, so a dense stream of them goes in batches.
  constexpr auto batch_time_per_timer = 5us;
  constexpr auto longest_batch = 500us;
  constexpr auto thread_retry = 10ms;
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
  const bool wants_room = !ready_.alone() && !dispatcher_;
  // After a long sleep, wake early enough for a worker to wake as well, and spin for the rest.
  const bool leads = until != never && until == Instant(next_due) && until > start + longest_batch;
  const Instant wake_at = leads ? until - std::min(3 * oversleep_, longest_lead) : until;

  std::optional<Instant> woke_at;
  {
    const Unlocked unlocked(lock);
    if (wants_room && !pool_->ring_when_room(alarm.bell)) {
      os::wait(alarm.bell.woken, WaitList::by_timeout, std::min(until, start + thread_retry));
    } else if (!os::wait(alarm.bell.woken, WaitList::by_timeout, wake_at) && leads) {
      woke_at = now();
      pool_->expect_task(until);
      spin_until_time(until, [&] { return alarm.bell.rung(); });
    }
    if (wants_room) pool_->stop_ringing(alarm.bell);
  }
  alarm.set_for = Ticks::min();
  if (woke_at) oversleep_ += (std::min(*woke_at - wake_at, longest_lead) - oversleep_) / 8;
}

// Releases the lock meanwhile. Returns how many jobs went to the pool.
std::size_t Timetable::dispatch_due(Lock& lock) {
  if (dispatcher_) return 0;  // one thread at a time, to keep the order
  dispatcher_ = &this_thread;
  const Serving serving(*this);
  Ticks steady_time = clock_.read(ClockKind::steady);
  sort_some(steady_time);
  steady_time = std::min(steady_time, inboxes_.earliest_left() - Ticks(1));
  const bool any_wall = store_of(ClockKind::wall).size() > 0;
  const Ticks wall_time = any_wall ? clock_.read(ClockKind::wall) : Ticks::min();
  constexpr unsigned collections_a_handover = 32;
  unsigned collections = 0;
  std::size_t fired = 0;
  for (bool collected = false, pool_takes_more = true;;) {
    collected = collected ||
                (collect(ClockKind::steady, steady_time) && collect(ClockKind::wall, wall_time));
    // Collecting is the slow part. A worker that was fed in between would sleep and wake each time.
    if (collected || ++collections % collections_a_handover == 0) {
      while (!ready_.alone() && pool_takes_more) pool_takes_more = hand_over(lock, fired);
      if (collected) break;
    } else {
      let_others_in(lock);
    }
  }
  dispatcher_ = nullptr;
  if (clock_.is_real() && alarm_of(ClockKind::wall).thread &&
      store_of(ClockKind::wall).next_due() < alarm_of(ClockKind::wall).set_for) {
    ring(ClockKind::wall);
  }
  watchers_.wake_all();
  return fired;
}

// Moves some due timers to the ready list. True if there are no more.
bool Timetable::collect(ClockKind kind, Ticks limit) noexcept {
  TimerStore& store = store_of(kind);
  for (std::size_t moved = 0; moved < batch_size; ++moved) {
    if (!store.order_some(limit)) return false;
    auto* timer = static_cast<Timer*>(store.first(limit));
    if (timer == nullptr) return true;
    store.remove(*timer);
    timer->phase_.store(Phase::ready, relaxed);
    ready_.push_back(timer->link);
    ++due_;
    timer->rouse_sleepers();  // a worker that waits for it can now run it
  }
  return false;
}

// Gives the pool a batch from the ready list, without the lock. False if it did not take all.
bool Timetable::hand_over(Lock& lock, std::size_t& fired) {
  struct Offer {
    Ref<Timer> timer;
    Context context;
  };
  std::array<Offer, batch_size> batch;
  Link dispatched;
  std::size_t size = 0;
  for (; size < batch.size() && !ready_.alone(); ++size) {
    Timer& timer = Timer::of(ready_.next());
    leave_ready(timer);
    dispatched.push_back(timer.link);
    batch[size] = {another_ref(timer), context_for_hooks(timer)};
  }
  in_pool_.add(dispatched, size);
  // Only now: an entry left in the pool from an earlier run could start one at once.
  for (const Offer& offer : std::span(batch).first(size)) {
    offer.timer->phase_.store(Phase::dispatched, release);  // pairs with leave_dispatched()
  }

  std::size_t taken = 0;
  {
    const Unlocked unlocked(lock);
    Pool::Burst burst;
    for (; taken < size; ++taken) {
      Offer& offer = batch[taken];
      const auto build = [&] {
        return DueRun::make(std::move(offer.timer), Phase::dispatched, std::move(offer.context));
      };
      if (pool_->offer_accepted(LazyTask(&build), burst) == Pool::Fate::shut_down) {
        std::exchange(offer, {}).timer->refuse();
      }
      if (offer.timer) break;
    }
    pool_->end_burst(burst);
  }
  fired += taken;
  if (taken == size) return true;

  for (std::size_t i = size; i > taken; --i) {
    Timer& timer = *batch[i - 1].timer;
    if (!timer.leave_dispatched(Phase::ready)) continue;
    in_pool_.remove(timer);
    ++due_;
    ready_.next()->push_back(timer.link);  // in front of the first
  }
  const Unlocked unlocked(lock);
  batch = {};  // a last reference may run user code
  return false;
}

bool Timetable::catch_up(Wait wait) {
  if (inherited()) return false;
  Lock lock(mutex_);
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
      spinner.spin_until([&] { return Lock(mutex_), at_rest(); }, 8);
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
