#include "schedule/timer_queue.hpp"

#include <algorithm>

namespace crewpool::detail {

Ticks TimerQueue::time_to_next(const Clock& clock) noexcept {
  const auto time_to = [&](ClockKind kind) {
    const Ticks next = next_due(kind);
    return next == Ticks::max() ? next : clock.time_until({kind, next});
  };
  return std::min(time_to(ClockKind::steady), time_to(ClockKind::wall));
}

void TimerQueue::add(Timer& timer) noexcept {
  CREWPOOL_ASSERT(timer.phase() == Phase::withdrawn);
  timer.sequence = ++last_sequence_;
  arm(timer);
}

void TimerQueue::rearm(Timer& series, const JobCounts& run) noexcept {
  CREWPOOL_ASSERT(series.phase() == Phase::running);
  run_list_.remove(series, run);
  arm(series);
}

void TimerQueue::arm(Timer& timer) noexcept {
  timer.phase_.store(Phase::armed, relaxed);
  store_of(timer.clock()).insert(timer);
  if (timer.is_timeout()) ++armed_timeouts_;
  alarms_.wake_if_earlier(timer.clock(), timer.due);
}

void TimerQueue::leave_store(Timer& timer) noexcept {
  CREWPOOL_ASSERT(timer.phase() == Phase::armed);
  store_of(timer.clock()).remove(timer);
  if (timer.is_timeout()) --armed_timeouts_;
}

bool TimerQueue::withdraw(Timer& timer) noexcept {
  const Phase phase = timer.phase();
  if (phase == Phase::unsorted) return inboxes_.take(timer);
  if (phase == Phase::armed) {
    leave_store(timer);
  } else if (phase == Phase::ready) {
    leave_ready(timer);
  } else if (timer.leave_dispatched(Phase::withdrawn)) {
    run_list_.remove(timer);
  } else {
    return false;
  }
  timer.phase_.store(Phase::withdrawn, relaxed);
  return true;
}

void TimerQueue::lease_inboxes(const TimerPlan& plan) noexcept {
  if (inboxes_.lease_for(plan)) alarms_.wake_if_earlier(ClockKind::steady, plan.sort_by);
}

Ticks TimerQueue::sort_some(Ticks time) noexcept {
  Link unsorted;
  inboxes_.take_some(time, unsorted);
  while (!unsorted.alone()) add(Timer::pop_front(unsorted));
  return inboxes_.earliest_left() - Ticks(1);
}

void TimerQueue::sort_all() noexcept {
  while (next_sorting() != Ticks::max()) sort_some(Ticks::max());
}

bool TimerQueue::collect(ClockKind kind, Ticks limit) noexcept {
  TimerStore& store = store_of(kind);
  for (std::size_t moved = 0; moved < batch_size; ++moved) {
    if (!store.order_some(limit)) return false;
    auto* timer = static_cast<Timer*>(store.first(limit));
    if (timer == nullptr) return true;
    leave_store(*timer);
    make_ready(*timer);
    timer->notify_watchers();  // a worker that waits for it can now run it
  }
  return false;
}

void TimerQueue::make_timeouts_ready() noexcept {
  Link timeouts;
  store_of(ClockKind::steady).extract(timeouts, [](TimerNode& node) {
    return static_cast<Timer&>(node).is_timeout();
  });
  armed_timeouts_ = 0;
  while (!timeouts.alone()) make_ready(Timer::pop_front(timeouts));
  alarms_.wake(ClockKind::steady);
}

void TimerQueue::make_ready(Timer& timer) noexcept {
  timer.phase_.store(Phase::ready, relaxed);
  (timer.needs_worker() ? ready_ : ready_without_worker_).push_back(timer.link);
  ++ready_count_;
}

void TimerQueue::leave_ready(Timer& timer) noexcept {
  CREWPOOL_ASSERT(timer.phase() == Phase::ready && ready_count_ > 0);
  timer.link.unlink();
  --ready_count_;
}

void TimerQueue::start(Timer& ready) noexcept {
  leave_ready(ready);
  run_list_.add(ready);
  ready.phase_.store(Phase::running, relaxed);
}

std::span<Timer*> TimerQueue::start_without_worker(Batch& batch) noexcept {
  std::size_t size = 0;
  for (; size < batch.size() && has_ready_without_worker(); ++size) {
    batch[size] = &Timer::of(ready_without_worker_.next());
    start(*batch[size]);
  }
  return std::span(batch).first(size);
}

void TimerQueue::take_back(Timer& timer) noexcept {
  if (!timer.leave_dispatched(Phase::ready)) return;
  run_list_.remove(timer);
  ++ready_count_;
  ready_.next()->push_back(timer.link);  // in front of the first
}

bool TimerQueue::start_out_of_turn(Timer& timer) noexcept {
  if (timer.phase() != Phase::ready) return timer.leave_dispatched(Phase::running);
  start(timer);
  return true;
}

}  // namespace crewpool::detail
