// Collecting the timers that are due, and handing them to the pool.

#include <algorithm>
#include <array>
#include <span>

#include "schedule/due_run.hpp"
#include "schedule/timetable.hpp"

namespace crewpool::detail {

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
      while (!ready_without_worker_.alone()) fire_some(lock, fired);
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
    take_from_store(*timer);
    make_ready(*timer);
    timer->notify_watchers();  // a worker that waits for it can now run it
  }
  return false;
}

// Runs a batch of sleeps and timeouts, without the lock.
void Timetable::fire_some(Lock& lock, std::size_t& fired) {
  std::array<Timer*, batch_size> batch{};
  std::size_t size = 0;
  for (; size < batch.size() && !ready_without_worker_.alone(); ++size) {
    Timer& timer = Timer::of(ready_without_worker_.next());
    leave_ready(timer);
    reactivate(timer);
    timer.phase_.store(Phase::running, relaxed);
    batch[size] = &timer;
  }
  fired += size;
  const Unlocked unlocked(lock);
  const Override runs_no_user_code(this_thread.keeps_time, true);
  for (Timer* timer : std::span(batch).first(size)) timer->run(another_ref(*timer));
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
  Pool::Fate fate{};
  const ShutdownGroup* group = group_;
  {
    const Unlocked unlocked(lock);
    Pool::Burst burst;
    for (; taken < size; ++taken) {
      Offer& offer = batch[taken];
      const auto build = [&] {
        return DueRun::make(std::move(offer.timer), Phase::dispatched, std::move(offer.context));
      };
      fate = pool_->offer_accepted(LazyTask(&build), burst, group);
      // A joint shutdown may have begun since the lock was released.
      if (fate == Pool::Fate::shut_down && group == nullptr) {
        group = current_group();
        if (group != nullptr) fate = pool_->offer_accepted(LazyTask(&build), burst, group);
      }
      if (fate == Pool::Fate::shut_down) std::exchange(offer, {}).timer->refuse();
      if (offer.timer) break;
    }
    pool_->end_burst(burst);
  }
  fired += taken;
  if (taken == size) return true;

  pool_was_full_ = fate == Pool::Fate::full;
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

}  // namespace crewpool::detail
