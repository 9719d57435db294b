// A worker's life: take a task, or search for one, or sleep, or leave.
//
// Invariant: while a task waits and a worker sleeps, someone holds the search. Its holder either
// takes a task, and then hands the search to a sleeper if more wait, or gives it up under the lock,
// where unlock() looks again. So producers wake nobody while a worker is looking, and a burst wakes
// its workers one after another.

#include "pool/pool.hpp"

namespace crewpool::detail {

void Pool::work(Worker& self) {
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
  for (;;) {
    const auto [slot, miss] = queue_.try_take(self.reader);
    self.ending.store(Host::Ending::none, release);  // pairs with await_finishing_workers()
    if (slot != nullptr) [[likely]] {
      return slot;
    }
    if (miss == SlotQueue::Miss::empty && search(self)) continue;

    Lock lock(*this);
    if (!must_leave()) {
      if (Slot* taken = tasks_may_start() ? queue_.take(self.reader) : nullptr) return taken;
      queue_.set_idle(self.reader, true);
      if (call_if_quiet(lock) || (!must_leave() && sleep(lock, self))) continue;
    }
    leave(self);
    return nullptr;
  }
}

// Spins for a task. Only the holder of the search keeps at it, so spinning does not grow with the
// number of workers.
bool Pool::search(Worker& self) {
  const auto worth_a_look = [this] { return queue_.has_entries() || !queue_.head_is_open(); };
  self.searching = self.searching || queue_.begin_search();
  return self.searching && self.spinner.spin_until(worth_a_look, 4);
}

// False if the worker has idled for its keep-alive, and should leave.
bool Pool::sleep(Lock& lock, Worker& self) {
  if (std::exchange(self.searching, false)) queue_.abandon_search();
  queue_.report(self.reader);

  const Instant start = now();
  const Instant deadline = may_retire() ? later_by(start, limits_.keep_alive) : never;
  // One early wake-up returns a spike's memory. A next burst that comes sooner still finds it.
  constexpr std::chrono::milliseconds tidy_after{50};
  const bool tidies = queue_.store().has_surplus();
  WaitList::Woken woken =
      sleepers_.wait(lock, tidies ? std::min(deadline, start + tidy_after) : deadline);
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

bool Pool::may_retire() const noexcept {
  return (threads_ > limits_.core || limits_.core_timeout) && !(paused_ && queue_.has_entries());
}

bool Pool::must_leave() const noexcept {
  if (state() == RunState::running) return threads_ > limits_.max;
  if (state() >= RunState::stop || threads_ > limits_.max) return true;
  // While any task runs, its children may need every thread.
  const auto [entries, idle] = queue_.census();
  return entries == 0 && (children_ == Children::refused || idle == threads_);
}

void Pool::hand_search_on() noexcept {
  const Lock lock(*this);
  queue_.abandon_search();  // unlock() gives it to the newest sleeper, if it is still needed
}

}  // namespace crewpool::detail
