#include "pool/admission.hpp"

#include <algorithm>

#include "pool/room_waiter.hpp"

namespace crewpool::detail {
namespace {

bool now_is_before(Instant deadline) noexcept {
  return deadline == never || (deadline != long_ago && now() < deadline);
}

}  // namespace

Admission::Admission(PoolMutex& mutex, Growth growth, const Limits& limits, const RunStatus& status,
                     Drain& drain, WorkQueue& queue, WorkerSet& workers) noexcept
    : mutex_(mutex),
      growth_(growth),
      limits_(limits),
      status_(status),
      drain_(drain),
      queue_(queue),
      workers_(workers),
      blocked_(mutex.plain()) {}

[[gnu::noinline]] Reservation Admission::admit(const AdmissionRequest& request) {
  if (request.past_capacity) {
    if (const auto [slot, must_wake] = queue_.slots().try_overflow(); slot != nullptr) {
      return {slot, must_wake, Pool::Verdict::queued};
    }
  }
  PoolLock lock(mutex_);
  return admit(lock, request);
}

Reservation Admission::admit(PoolLock& lock, AdmissionRequest request) {
  bool may_start_thread = true;  // once a submission, whether or not it works
  bool counts_exactly = false;
  WaitForEdge edge;
  // Each step that releases the lock starts over, because anything may have changed.
  for (;;) {
    queue_.slots().end_lease();
    if (!is_open_to(request)) return {.verdict = Pool::Verdict::shut_down};
    count_late_admission();
    const std::int64_t backlog = counts_exactly ? exact_backlog() : queue_.backlog();
    const bool has_room = backlog < limits_.capacity;
    const bool grows = may_start_thread && wants_thread(backlog);
    const bool gives_up = !has_room && !now_is_before(request.wait_until);

    // 1. Neither grow past the core nor refuse on account of a worker that is all but free.
    if (!counts_exactly && needs_exact_backlog(grows, gives_up)) {
      counts_exactly = true;
      workers_.await_finishing(lock, WorkerSet::Patience::brief);
      continue;
    }
    // 2. A new worker carries the task, unless it must not start yet.
    if (grows) {
      if (Slot* first = grow(lock, may_start_thread)) {
        return {first, false, Pool::Verdict::new_worker};
      }
      continue;
    }
    // 3. Never queue a task that nobody would take. Another submitter's start may yet fail.
    if (workers_.live_or_starting() == 0) return {.verdict = Pool::Verdict::no_thread};
    if (workers_.live() == 0) {
      workers_.await_start(lock);
      continue;
    }
    // 4. The queue.
    if (has_room) return enqueue();
    if (goes_past_capacity(request, edge)) return overflow(request);
    // 5. Wait for room, or give up.
    if (gives_up) return {.verdict = Pool::Verdict::full};
    wait_for_room(lock, request.wait_until, may_start_thread);
    may_start_thread = true;
  }
}

void Admission::count_late_admission() noexcept {
  if (!status_.running()) drain_.count_admission();
}

bool Admission::is_open_to(const AdmissionRequest& request) const noexcept {
  if (status_.state() != RunState::shutdown || drain_.is_over()) return status_.running();
  return request.was_accepted || (drain_.accepts_children() && is_own_worker()) ||
         (drain_.group() != nullptr && drain_.group() == Pool::group_of_this_thread());
}

// The backlog, with the workers that have finished their tasks counted as idle already.
std::int64_t Admission::exact_backlog() const noexcept {
  const SlotQueue::Counts counts = queue_.slots().counts();
  const std::int64_t free = std::max(counts.idle, workers_.free_workers(counts.taken));
  return counts.entries - queue_.tombstones() - free;
}

bool Admission::wants_thread(std::int64_t backlog) const noexcept {
  const std::int64_t threads = workers_.live_or_starting();
  if (threads >= limits_.max) return false;
  return backlog >= limits_.capacity || threads < std::max<std::int64_t>(limits_.core, 1) ||
         (growth_ == Growth::threads_first && backlog >= 0);
}

// An exact count visits every worker. Among hundreds, one thread too many costs less than that.
bool Admission::needs_exact_backlog(bool grows, bool gives_up) const noexcept {
  constexpr std::int64_t many = 256;
  const std::int64_t threads = workers_.live_or_starting();
  return grows ? threads >= limits_.core && threads < many : gives_up;
}

// Null unless there is a new worker, and it is to carry the task.
Slot* Admission::grow(PoolLock& lock, bool& may_grow_again) {
  may_grow_again = false;
  if (!status_.paused()) return workers_.start_with_task(lock);
  may_grow_again = workers_.start_idle(lock) && !status_.paused();  // the next could carry the task
  return nullptr;
}

// For a full pool. If the submitter must block instead, `edge` says so from now on.
bool Admission::goes_past_capacity(const AdmissionRequest& request, WaitForEdge& edge) noexcept {
  mutex_.assert_held();
  if (request.is_due_job && due_turns_ > 0) {
    --due_turns_;
    return true;
  }
  return request.past_capacity ||
         (request.avoids_cycle && !edge.try_add(WaitForNode::of_this_thread, node_));
}

Reservation Admission::enqueue() {
  mutex_.assert_held();
  std::int64_t certain = room();
  if (certain > 0) due_turns_ = 0;
  if (growth_ == Growth::threads_first && workers_.live() < limits_.max) {
    certain = -queue_.backlog();
  }
  if (!status_.running() || workers_.live() < limits_.core) certain = 0;
  const auto [slot, must_wake] = queue_.slots().claim(certain - 1);
  return {slot, must_wake, Pool::Verdict::queued};
}

// Work that keeps going past the capacity could leave no room for ever. So whenever it overtakes a
// due job, that job may follow it.
Reservation Admission::overflow(const AdmissionRequest& request) {
  mutex_.assert_held();
  const Reservation reservation = enqueue();
  ++overflowed_;
  if (request.is_due_job) return reservation;
  for (WaitList::Waiter* waiter : due_waiters_) {
    blocked_.remove(*waiter);
    if (waiter->notify()) mutex_.plain().wake_after_unlock(&waiter->woken);
  }
  due_turns_ = std::max(due_turns_, due_waiters_.size());
  if (stays_full()) queue_.slots().lease_overflow();
  return reservation;
}

// Whether the pool is sure to have no room, no use for a thread and no due job waiting until its
// lock is next taken. A worker takes the lock at the end of every block.
bool Admission::stays_full() const noexcept {
  mutex_.assert_held();
  return status_.running() && workers_.live() >= limits_.max && due_waiters_.empty() &&
         -room() >= Block::size + workers_.live();
}

void Admission::wait_for_room(PoolLock& lock, Instant deadline, bool may_start_thread) {
  mutex_.assert_held();
  const SlotQueue& slots = queue_.slots();
  const std::uint64_t before = slots.progress();
  if (room() > 0) return;
  const std::int64_t capacity = limits_.capacity;
  const auto headroom = [this] { return limits_.max - workers_.live_or_starting(); };
  const std::int64_t headroom_before = headroom();
  const std::int64_t threads = workers_.live();
  const bool was_paused = status_.paused();
  RoomWaiter waiter;
  {
    const Unlocked unlocked(lock);
    waiter.stay_away(capacity, deadline, [&] { return slots.progress() != before; });
  }
  const bool may_grow = workers_.live() < threads || headroom() > headroom_before;
  if (room() > 0 || may_grow || status_.paused() != was_paused || !is_open_to({})) return;
  // Another submitter's thread may fail to start, and then this one may try to start its own.
  const bool awaits_a_try = may_start_thread && workers_.starting() > 0;
  blocked_.wait(lock, awaits_a_try ? std::min(deadline, now() + Pool::thread_retry) : deadline);
}

void Admission::update() noexcept {
  mutex_.assert_held();
  SlotQueue& slots = queue_.slots();
  if (slots.has_overflow_lease() && !stays_full()) slots.end_lease();
  if (blocked_.empty()) return;
  slots.set_open(false);  // first, so that room made after the count brings its worker to the lock
  for (std::int64_t places = room(); places > 0 && blocked_.wake_oldest(); --places) continue;
}

bool Admission::notify_when_room(WaitList::Waiter& waiter) noexcept try {
  const PoolLock lock(mutex_);
  due_waiters_.push_back(&waiter);
  blocked_.add(waiter);  // update() wakes it at once if there is room
  if (!status_.running()) blocked_.wake_all();
  return workers_.live() >= limits_.max;
} catch (const std::bad_alloc&) {
  return false;
}

void Admission::stop_notifying(WaitList::Waiter& waiter) noexcept {
  const PoolLock lock(mutex_);
  std::erase(due_waiters_, &waiter);
  blocked_.remove(waiter);
}

}  // namespace crewpool::detail
