// A task's way in. Admission finds a slot; the task moves there afterwards, under no lock.

#include <algorithm>

#include "pool/pool.hpp"
#include "pool/room_waiter.hpp"

namespace crewpool::detail {
namespace {

bool now_is_before(Instant deadline) noexcept {
  return deadline == never || (deadline != long_ago && now() < deadline);
}

}  // namespace

// A lease means that the steps below would all end at the queue. Without one there is no slot.
Pool::Place Pool::admit_on_lease() noexcept {
  this_thread.has_submitted = true;
  const auto [slot, must_wake] = queue_.try_claim();
  return {slot, must_wake, Fate::queued};
}

// Only an unfilled slot keeps the pool from ending, so the caller must hold a reference to it.
[[gnu::noinline]] Pool::Place Pool::admit(const Plea& plea) {
  if (plea.past_capacity) {
    if (const auto [slot, must_wake] = queue_.try_overdraw(); slot != nullptr) {
      return {slot, must_wake, Fate::queued};
    }
  }
  Lock lock(*this);
  return admit(lock, plea);
}

Pool::Place Pool::admit(Lock& lock, Plea plea) {
  bool may_start_thread = true;  // once a submission, whether or not it works
  bool may_be_finishing = true;
  // Each step that releases the lock starts over, because anything may have changed.
  for (;;) {
    queue_.end_lease();
    if (!admits(plea)) return {.fate = Fate::shut_down};
    count_admission();
    const bool has_room = room() > 0;
    const bool grows = may_start_thread && wants_thread(has_room);
    const bool gives_up = !has_room && !now_is_before(plea.wait_until);

    // 1. Neither grow past the core nor refuse on account of a worker that is all but free.
    const bool is_drastic = grows ? threads_or_starting() >= limits_.core : gives_up;
    if (is_drastic && std::exchange(may_be_finishing, false)) {
      await_finishing_workers(lock);
      continue;  // even if there was none: one may have gone idle since room() was read
    }
    // 2. A new worker carries the task, unless it must not start yet.
    if (grows) {
      if (Slot* first = grow(lock, may_start_thread)) return {first, false, Fate::own_worker};
      continue;
    }
    // 3. Never queue a task that nobody would take. Another submitter's start may yet fail.
    if (threads_or_starting() == 0) return {.fate = Fate::no_thread};
    if (threads_ == 0) {
      watchers_.wait(lock);
      continue;
    }
    // 4. The queue.
    if (has_room) return enqueue();
    if (plea.past_capacity) return overflow();
    // 5. Wait for room, or give up.
    if (gives_up) return {.fate = Fate::full};
    wait_for_room(lock, plea.wait_until, may_start_thread);
    may_start_thread = true;
  }
}

void Pool::count_admission() noexcept {
  if (state() != RunState::running) drain_.count_admission();
}

bool Pool::admits(const Plea& plea) const noexcept {
  if (state() != RunState::shutdown || drain_.is_over()) return state() == RunState::running;
  return plea.was_accepted || (drain_.accepts_children() && this_thread.pool == this) ||
         (group() != nullptr && group() == group_of_this_thread());
}

bool Pool::would_admit() {
  if (inherited()) return false;
  if (state() == RunState::running) return true;
  const Lock lock(*this);
  return admits_caller();
}

bool Pool::wants_thread(bool has_room) const noexcept {
  if (threads_or_starting() >= limits_.max) return false;
  return !has_room || threads_or_starting() < std::max<std::int64_t>(limits_.core, 1) ||
         (options_.growth == Growth::threads_first && backlog() >= 0);
}

// Releases the lock meanwhile. Null unless there is a new worker, and it is to carry the task.
Slot* Pool::grow(Lock& lock, bool& may_grow_again) {
  may_grow_again = false;
  if (!paused()) return start_worker(lock, /*idle=*/false);
  may_grow_again = start_idle_worker(lock) && !paused();  // the next could carry the task
  return nullptr;
}

// Also leases the tail, for as many further tasks as would certainly be queued too. Whatever could
// make that number smaller ends the lease first.
Pool::Place Pool::enqueue() {
  std::int64_t certain = room();
  if (options_.growth == Growth::threads_first && threads_ < limits_.max) certain = -backlog();
  if (state() != RunState::running || threads_ < limits_.core) certain = 0;
  const auto [slot, must_wake] = queue_.claim(certain - 1);
  return {slot, must_wake, Fate::queued};
}

Pool::Place Pool::overflow() {
  const Place place = enqueue();
  ++totals_.overflowed;
  if (stays_full()) queue_.grant_overdraft();
  return place;
}

// Whether it is sure to have no room and to want no thread until it is next locked, which the head
// does at the end of every block.
bool Pool::stays_full() const noexcept {
  return state() == RunState::running && threads_ >= limits_.max &&
         -room() >= Block::size + threads_;
}

void Pool::wait_for_room(Lock& lock, Instant deadline, bool may_start_thread) {
  const std::uint64_t before = queue_.progress();
  if (room() > 0) return;
  const std::int64_t capacity = limits_.capacity;
  const std::int64_t headroom = limits_.max - threads_or_starting();
  const std::int64_t threads = threads_;
  const bool was_paused = paused();
  RoomWaiter waiter;
  {
    const Unlocked unlocked(lock);
    waiter.stay_away(capacity, deadline, [&] { return queue_.progress() != before; });
  }
  const bool may_grow = threads_ < threads || limits_.max - threads_or_starting() > headroom;
  if (room() > 0 || may_grow || paused() != was_paused || !admits_caller()) return;
  // Another's start may fail, and leave its place to one who has not had a try.
  const bool awaits_a_try = may_start_thread && starting_ > 0;
  blocked_.wait(lock, awaits_a_try ? std::min(deadline, now() + thread_retry) : deadline);
}

bool Pool::ring_when_room(WaitList::Waiter& bell) noexcept {
  const Lock lock(*this);
  blocked_.add(bell);  // unlock() rings at once if there is room
  if (state() != RunState::running) blocked_.wake_all();
  return threads_ >= limits_.max;
}

void Pool::stop_ringing(WaitList::Waiter& bell) noexcept {
  const Lock lock(*this);
  blocked_.remove(bell);
}

}  // namespace crewpool::detail
