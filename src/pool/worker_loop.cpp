#include "pool/worker_loop.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace crewpool::detail {

// ---- Taking tasks ----

void WorkerLoop::run(Task& first) {
  // An empty first task could not be built, and is no token of a custom queue.
  if (!self_.starts_idle) {
    self_.priority = self_.first_task.priority;
    first ? run_entry(self_, first) : skip_tombstone();
  }
  take_tasks();
}

[[gnu::flatten]] void WorkerLoop::take_tasks() {
  // In registers: members are loaded anew after each atomic operation.
  SlotQueue& slots = slots_;
  Worker& self = self_;
  while (Slot* slot = next_slot(slots, self)) {
    // Before the task, which may block for ever.
    if (searching_) {
      searching_ = false;
      pool_.queue.end_search();
    }
    Task entry = slot->take();
    run_entry(self, entry);
  }
}

void WorkerLoop::run_entry(Worker& self, Task& entry) {
  if (!pool_.queue.dequeue(entry, self.priority)) [[unlikely]] {
    return skip_tombstone();
  }
  self.progress.begin();
  pool_.runner.run(self, entry);
  if (self.next_step != nullptr) run_next_steps();
  self.progress.finish();
}

// Runs the steps that skipped the queue, whose accounts treat them as part of the task before them.
[[gnu::noinline]] void WorkerLoop::run_next_steps() {
  while (Job* step = std::exchange(self_.next_step, nullptr)) {
    self_.ending.store(Runner::Ending::none, relaxed);  // nobody could read the last one's result
    self_.since_last_task.found_queue_empty = true;
    Task task = AcceptedJobRef(*step, JobRef::Role::started);
    pool_.runner.run(self_, task);
  }
}

// A tombstone has been standing in for a free worker. Swap the two, and the backlog stays exact.
[[gnu::noinline]] void WorkerLoop::skip_tombstone() noexcept {
  self_.since_last_task.was_held_up = true;
  const PoolLock lock(pool_.mutex);
  pool_.queue.remove_tombstone();
  self_.progress.begin();
  self_.progress.finish();
  slots_.set_idle(self_.reader, true);
}

// Null when the worker has left the pool.
Slot* WorkerLoop::next_slot(SlotQueue& slots, Worker& self) {
  using Miss = SlotQueue::Miss;
  for (bool expects_task = false;;) {
    const auto [slot, miss] = slots.try_take(self.reader);
    // Its last task is behind it once the head counts it as busy with another, or as idle.
    if (slot != nullptr || self.reader.idle) [[likely]] {
      self.ending.store(Runner::Ending::none, release);  // pairs with WorkerSet::finishing()
    }
    if (slot != nullptr) [[likely]] {
      return slot;
    }
    self.since_last_task.was_held_up = true;
    if (miss == Miss::caught_up) {
      // Each look at the tail costs the producer a cache miss, so let it get a batch ahead.
      if (!std::exchange(this_thread.has_submitted, false)) relax(32);
    } else if (miss == Miss::lost_race) {
      step_back();
    } else if (miss == Miss::empty && std::exchange(expects_task, false) && searching_) {
      stand_by(FirstLook::long_one);
    } else if (miss == Miss::empty && !pool_.lender.wants_thief() && search()) {
      expects_task = true;
    } else {
      Slot* taken = nullptr;
      if (!take_or_sleep(taken) || taken != nullptr) return taken;
      expects_task = true;
    }
  }
}

// Spins for a task. At most two workers keep at it, however many there are: the holder of the
// search, and the one that it may be standing by for.
[[gnu::noinline]] bool WorkerLoop::search() {
  const auto worth_a_look = [this] {
    return slots_.has_entries() || !slots_.head_is_open() || pool_.lender.wants_thief();
  };
  self_.since_last_task.found_queue_empty = true;
  contention_.ran_out_of_work();
  searching_ = searching_ || slots_.begin_search();
  const std::int64_t awake = pool_.workers.awake();
  if (!searching_ && awake > 2) return spin_briefly(worth_a_look, 8);
  return spinner_.spin_until(worth_a_look, searching_ && awake > 1 ? 16 : 2);
}

// ---- Standing by ----
//
// A worker that has lost a task to another may do best to leave the next ones alone too. If the
// others keep up with the producers, or get through tasks faster than the head's cache line can
// move between cores, one more taker would only slow them. So this worker watches, holding the
// search to spare everyone their wake-ups, and steps in within microseconds of that changing.

[[gnu::noinline]] void WorkerLoop::step_back() {
  self_.ends_unhindered.store(false, relaxed);  // a hint
  if (!contention_.wants_trial()) {
    stand_by(FirstLook::short_one);
    return;
  }
  const auto reading = [this] {
    return ContentionEstimate::Reading{now(), slots_.traffic().taken};
  };
  const ContentionEstimate::Span pace = contention_.pace_to_beat(reading());
  const ContentionEstimate::Trial trial = stand_by(FirstLook::long_one, pace);
  contention_.rejoin(reading(), trial);
}

[[gnu::noinline]] ContentionEstimate::Trial WorkerLoop::stand_by(FirstLook first,
                                                                 ContentionEstimate::Span pace) {
  using namespace std::chrono_literals;
  using Span = ContentionEstimate::Span;
  using Trial = ContentionEstimate::Trial;
  constexpr Span most_credit = 10us;  // enough to sit through a page fault
  constexpr unsigned long_look = 96;
  Instant since = now();
  const Instant outdated_at = pace > ContentionEstimate::tiny_task ? since + 1ms : never;
  SlotQueue::Traffic before = slots_.traffic();
  Span credit{};
  for (auto trial = Trial::failed;; trial = Trial::paid) {
    relax(trial == Trial::paid || first == FirstLook::long_one ? long_look : 8);
    const Instant time = now();
    const SlotQueue::Traffic after = slots_.traffic();
    const std::int64_t taken = after.taken - before.taken;
    const bool keeping_up = taken > 0 && after.taken >= before.admitted;
    const bool ran_dry = after.taken >= after.admitted;
    credit = std::min(credit + taken * pace - (time - since), most_credit);
    if (!keeping_up && (ran_dry || credit < 0ns)) return trial;
    if (time > outdated_at) return Trial::outdated;

    searching_ = searching_ || slots_.begin_search();
    if (!searching_ && keeping_up) return trial;  // one watcher is enough
    credit = std::max(credit, 0ns);
    since = time;
    before = after;
    std::this_thread::yield();
  }
}

// ---- Sleeping and leaving ----

// False if the worker has left the pool.
[[gnu::noinline]] bool WorkerLoop::take_or_sleep(Slot*& taken) {
  PoolLock lock(pool_.mutex);
  self_.ending.store(Runner::Ending::none, relaxed);  // its readers hold the lock
  if (pool_.status.lets_tasks_start() && !pool_.queue.sweeping() && !must_leave()) {
    taken = slots_.take(self_.reader);
  }
  if (taken != nullptr) return true;
  slots_.set_idle(self_.reader, true);
  if (std::exchange(searching_, false)) slots_.abandon_search();
  if (pool_.lifecycle.call_if_quiet(lock)) return true;
  if (!must_leave() && (pool_.status.running() ? sleep(lock) : await_steps(lock))) return true;
  leave();
  return false;
}

// False if the worker has idled for its keep-alive, and should leave.
bool WorkerLoop::sleep(PoolLock& lock) {
  slots_.report(self_.reader);

  const Instant start = now();
  const Instant deadline = may_retire() ? later_by(start, pool_.limits.keep_alive) : never;
  // One early wake-up returns a spike's memory. A next burst that comes sooner still finds it.
  constexpr std::chrono::milliseconds tidy_after{20};
  const bool tidies = slots_.store().has_surplus();
  const WaitList::Woken woken = pool_.workers.sleepers().wait(
      lock, tidies ? std::min(deadline, start + tidy_after) : deadline);
  if (woken == WaitList::to_steal) {
    answer_thief_call(lock);
    return true;
  }
  if (woken == WaitList::by_timeout && tidies) {
    const Unlocked unlocked(lock);
    slots_.store().free_surplus();
    return true;
  }
  spinner_.slept_since(start);
  searching_ = woken == WaitList::alone;
  if (woken != WaitList::by_timeout || !may_retire()) return true;
  // A task may have been admitted on the strength of this worker being idle.
  slots_.end_lease();
  return slots_.counts().entries > 0;
}

// After a shutdown. False if nothing more will come, and the worker should leave.
bool WorkerLoop::await_steps(PoolLock& lock) {
  const SlotQueue::Counts counts = slots_.counts();
  const bool is_at_rest = counts.entries == 0 && counts.idle == pool_.workers.live_or_starting();
  const std::optional<Instant> until = is_at_rest ? pool_.drain.try_end(lock) : never;
  if (!until) return false;
  slots_.report(self_.reader);
  if (until == long_ago) return true;
  const WaitList::Woken woken = pool_.workers.sleepers().wait(lock, *until);
  searching_ = woken == WaitList::alone;
  if (woken == WaitList::to_steal) answer_thief_call(lock);
  return true;
}

void WorkerLoop::answer_thief_call(PoolLock& lock) {
  searching_ = pool_.lender.answer_call(lock, [this] { return must_leave(); });
}

bool WorkerLoop::may_retire() const noexcept {
  return (pool_.workers.live() > pool_.limits.core || pool_.limits.core_timeout) &&
         pool_.status.running() && !(pool_.status.paused() && slots_.has_entries());
}

bool WorkerLoop::must_leave() const noexcept {
  if (pool_.workers.has_surplus()) return true;
  if (pool_.status.state() != RunState::shutdown) return !pool_.status.running();
  const SlotQueue::Counts counts = slots_.counts();
  return counts.entries == 0 && (pool_.drain.is_over() || (counts.idle < pool_.workers.live() &&
                                                           !pool_.drain.needs_every_worker()));
}

void WorkerLoop::leave() noexcept {
  pool_.workers.remove(self_);
  // Blocked submitters may start a thread now, and there may be no other to make room.
  if (pool_.workers.may_grow()) pool_.admission.wake_blocked();
  if (!pool_.status.running() || must_leave()) pool_.workers.sleepers().wake_all();
}

}  // namespace crewpool::detail
