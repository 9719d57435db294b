// A worker's life: take a task, or search for one, or sleep, or leave.
//
// Invariant: while a task waits and a worker sleeps, someone holds the search. Its holder either
// takes a task, and then hands the search to a sleeper if more wait, or gives it up under the lock,
// where unlock() looks again. So producers wake nobody while a worker is looking, and a burst wakes
// its workers one after another.

#include "pool/pool.hpp"

namespace crewpool::detail {

[[gnu::flatten]] void Pool::work(Worker& self) {
  while (Slot* slot = next_slot(self)) {
    // Before the task, which may block for ever.
    if (self.searching) {
      self.searching = false;
      if (!queue_.end_search()) hand_search_on();
    }
    Task entry = slot->take();
    run_entry(self, entry);
  }
}

// Null when the worker has left the pool.
Slot* Pool::next_slot(Worker& self) {
  using Miss = SlotQueue::Miss;
  for (bool expects_task = false;;) {
    const auto [slot, miss] = queue_.try_take(self.reader);
    // Its last task is behind it once the head counts it as busy with another, or as idle.
    if (slot != nullptr || self.reader.idle) [[likely]] {
      self.ending.store(Host::Ending::none, release);  // pairs with await_finishing_workers()
    }
    if (slot != nullptr) [[likely]] {
      return slot;
    }
    self.interlude.was_held_up = true;
    if (miss == Miss::caught_up) {
      // Each look at the tail costs the producer a cache miss, so let it get a batch ahead.
      if (!std::exchange(this_thread.has_submitted, false)) relax(32);
    } else if (miss == Miss::lost_race) {
      step_back(self);
    } else if (miss == Miss::empty && std::exchange(expects_task, false) && self.searching) {
      stand_by(self, FirstLook::long_one);
    } else if (miss == Miss::empty && !wants_thief() && search(self)) {
      expects_task = true;
    } else {
      Slot* taken = nullptr;
      if (!take_or_sleep(self, taken) || taken != nullptr) return taken;
      expects_task = true;
    }
  }
}

// Spins for a task. At most two workers keep at it, however many there are: the holder of the
// search, and the one that it may be standing by for.
[[gnu::noinline]] bool Pool::search(Worker& self) {
  const auto worth_a_look = [this] {
    return queue_.has_entries() || !queue_.head_is_open() || wants_thief();
  };
  self.interlude.found_queue_empty = true;
  self.restraint.ran_out_of_work();
  self.searching = self.searching || queue_.begin_search();
  if (self.searching && spin_until_time(task_expected_by_.load(relaxed), worth_a_look)) return true;
  const std::int64_t awake = awake_.load(relaxed);
  if (!self.searching && awake > 2) return spin_briefly(worth_a_look, 8);
  return self.spinner.spin_until(worth_a_look, self.searching && awake > 1 ? 16 : 2);
}

// The way through the lock. False if the worker has left the pool.
[[gnu::noinline]] bool Pool::take_or_sleep(Worker& self, Slot*& taken) {
  Lock lock(*this);
  self.ending.store(Host::Ending::none, relaxed);  // its readers hold the lock
  if (tasks_may_start() && !must_leave()) taken = queue_.take(self.reader);
  if (taken != nullptr) return true;
  queue_.set_idle(self.reader, true);
  if (std::exchange(self.searching, false)) queue_.abandon_search();
  if (call_if_quiet(lock)) return true;
  if (!must_leave() &&
      (state() == RunState::running ? sleep(lock, self) : await_steps(lock, self))) {
    return true;
  }
  leave(self);
  return false;
}

// False if the worker has idled for its keep-alive, and should leave.
bool Pool::sleep(Lock& lock, Worker& self) {
  queue_.report(self.reader);

  const Instant start = now();
  const Instant deadline = may_retire() ? later_by(start, limits_.keep_alive) : never;
  // One early wake-up returns a spike's memory. A next burst that comes sooner still finds it.
  constexpr std::chrono::milliseconds tidy_after{20};
  const bool tidies = queue_.store().has_surplus();
  const WaitList::Woken woken =
      sleepers_.wait(lock, tidies ? std::min(deadline, start + tidy_after) : deadline);
  if (woken == WaitList::to_steal) {
    answer_thief_call(lock, self);
    return true;
  }
  if (woken == WaitList::by_timeout && tidies) {
    const Unlocked unlocked(lock);
    queue_.store().free_surplus();
    return true;
  }
  self.spinner.slept_since(start);
  self.searching = woken == WaitList::alone;
  if (woken != WaitList::by_timeout || !may_retire()) return true;
  // A task may have been admitted on the strength of this worker being idle.
  queue_.end_lease();
  return queue_.census().entries > 0;
}

// After a shutdown. False if nothing more will come, and the worker should leave.
bool Pool::await_steps(Lock& lock, Worker& self) {
  const auto [entries, idle] = queue_.census();
  const bool is_at_rest = entries == 0 && idle == threads_or_starting();
  const std::optional<Instant> until = is_at_rest ? drain_.try_end(lock) : never;
  if (!until) return false;
  queue_.report(self.reader);
  if (until == long_ago) return true;
  const WaitList::Woken woken = sleepers_.wait(lock, *until);
  self.searching = woken == WaitList::alone;
  if (woken == WaitList::to_steal) answer_thief_call(lock, self);
  return true;
}

bool Pool::may_retire() const noexcept {
  return (threads_ > limits_.core || limits_.core_timeout) && state() == RunState::running &&
         !(paused() && queue_.has_entries());
}

bool Pool::must_leave() const noexcept {
  if (state() == RunState::running) return threads_ > limits_.max;
  if (state() >= RunState::stop || threads_ > limits_.max) return true;
  const auto [entries, idle] = queue_.census();
  return entries == 0 && (drain_.is_over() || (idle < threads_ && !drain_.needs_every_worker()));
}

void Pool::expect_task(Instant time) noexcept {
  constexpr std::chrono::microseconds time_to_submit{10};
  task_expected_by_.store(time + time_to_submit, relaxed);
  const Lock lock(*this);
  if (tasks_may_start() && !sleepers_.empty() && queue_.begin_search()) sleepers_.wake_newest();
}

[[gnu::noinline]] void Pool::hand_search_on() noexcept {
  const Lock lock(*this);
  queue_.abandon_search();  // unlock() gives it to the newest sleeper, if it is still needed
}

}  // namespace crewpool::detail
