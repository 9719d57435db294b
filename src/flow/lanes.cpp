// Tasks coming into the lanes.

#include "flow/lanes.hpp"

#include <algorithm>
#include <stop_token>
#include <string>

#include "pool/room_waiter.hpp"
#include "task/require.hpp"
#include "task/thresholds.hpp"

namespace crewpool::detail {

Lanes::Lanes(ThreadPool& pool, const SerialOptions& options)
    : pool_(PoolAccess::pool(pool)),
      capacity_(static_cast<std::int64_t>(std::min<std::uint64_t>(options.capacity, INT64_MAX))),
      blocks_(options.when_full == WhenFull::block) {
  if (capacity_ == 0) throw_invalid("capacity", "0", "a serial executor needs at least 1");
  if (!blocks_ && options.when_full != WhenFull::reject) {
    throw_invalid("when_full", std::to_string(static_cast<int>(options.when_full)),
                  "a serial executor takes only block or reject");
  }
}

void Lanes::post(std::size_t key, Task& task) {
  require_body(task);
  if (!pool_->would_admit()) std::rethrow_exception(pool_->rejection("is shut down"));
  pool_->dress(task);
  auto entry = std::make_unique<Entry>(Recycled{}, std::move(task));
  Lock lock(mutex_);
  if (!has_room()) [[unlikely]] {
    const auto outlives_the_wait = shared_from_this();
    Lock released_first = std::move(lock);
    take_place_when_full(released_first);
    return append(released_first, key, entry);
  }
  ++taken_;
  append(lock, key, entry);
}

// The lane has its turn before the task is built, so that a refused body is never moved from.
bool Lanes::offer(std::size_t key, LazyTask build) {
  if (!pool_->would_admit()) return false;
  auto entry = std::make_unique_for_overwrite<Entry>();
  Lock lock(mutex_);
  if (!has_room()) return false;
  const auto [found, is_new] = lanes_.try_emplace(key);
  Lane& lane = found->second;
  ++taken_;
  ++lane.promised;
  if (!is_new) {
    lock.unlock();
  } else if (!queue_turn(lock, key, lane)) {
    --lane.promised;
    finish_here(lock, key, lane);  // as in append()
    free_place();
    return false;
  }
  try {
    entry->task = build();
    pool_->dress(entry->task);
  } catch (...) {
    free_place();
    lock.lock();
    --lane.promised;
    lock.unlock();
    throw;
  }
  lock.lock();
  --lane.promised;
  lane.waiting.push(std::move(entry));
  return true;
}

bool Lanes::resume(const LaneHooks& through, Task& step, Ref<FutureState>& ahead) noexcept try {
  if (pool_->inherited()) return false;
  const auto outlives_the_turn = shared_from_this();
  const std::size_t key = through.key();
  auto entry = std::make_unique_for_overwrite<Entry>();
  Lock lock(mutex_);
  const auto [found, is_new] = lanes_.try_emplace(key);
  Lane& lane = found->second;
  const bool is_holders = lane.held_through == &through;
  if (lane.holder != nullptr && !is_holders) ahead = another_ref(*lane.holder);
  ++taken_;
  entry->task = std::move(step);
  (is_holders ? lane.steps : lane.waiting).push(std::move(entry));
  const bool needs_turn = is_new || (is_holders && std::exchange(lane.parked, false));
  if (!needs_turn || queue_turn(lock, key, lane)) return true;

  // Its entry is the first, in whichever list a release has left it.
  step = std::move(lane.runnable().pop()->task);
  go_on_without_turn(lock, key, lane);
  free_place();
  return false;
} catch (const std::bad_alloc&) {
  return false;
}

bool Lanes::has_room() noexcept {
  if (taken_ - known_freed_ >= capacity_) known_freed_ = freed_.load(relaxed) / 2;
  return taken_ - known_freed_ < capacity_;
}

std::int64_t Lanes::waiting() const noexcept { return taken_ - freed_.load(relaxed) / 2; }

void Lanes::take_place_when_full(Lock& lock) {
  if (!blocks_) {
    throw Rejected("crewpool: a serial executor on pool " + in_quotes(pool_->name()) +
                   " is full (queued " + std::to_string(waiting()) + ")");
  }
  if (this_thread.pool == pool_.get()) {  // it could be waiting for itself
    ++taken_;
    return;
  }
  const std::int64_t seen = 2 * known_freed_;
  lock.unlock();
  RoomWaiter waiter;
  waiter.stay_away(capacity_, never, [&] { return freed_.load(relaxed) > seen + 1; });
  const bool has_place = await_place();
  if (has_place && pool_->would_admit()) return lock.lock();
  if (has_place) free_place();
  std::rethrow_exception(pool_->rejection("is shut down"));
}

// After a shutdown the waiting tasks make room by running. After a stop they may never.
bool Lanes::await_place() {
  const std::stop_callback on_stop(pool_->stop_token(), [this] {
    const Lock lock(mutex_);
    blocked_.wake_all();
  });
  Lock lock(mutex_);
  while (!has_room()) {
    if (pool_->state() >= RunState::stop) return false;
    freed_.fetch_or(1, relaxed);
    if (!has_room()) blocked_.wait(lock);
  }
  ++taken_;
  return true;
}

// The entry has its place. If this throws, the place is freed and the entry is the caller's again.
void Lanes::append(Lock& lock, std::size_t key, std::unique_ptr<Entry>& entry) {
  const auto [found, is_new] = [&] {
    try {
      return lanes_.try_emplace(key);
    } catch (...) {
      lock.unlock();
      free_place();
      throw;
    }
  }();
  Lane& lane = found->second;
  if (JobRef* job = job_of(entry->task); job != nullptr && job->unshared()) job->enqueue(*this);
  if (!is_new) [[likely]] {
    return lane.waiting.push(std::move(entry));
  }

  // Once it has a turn, its task may destroy the executor.
  const auto outlives_the_turn = shared_from_this();
  Lock released_first = std::move(lock);
  lane.waiting.push(std::move(entry));
  if (queue_turn(released_first, key, lane)) return;
  // The pool has shut down just now, or has no thread. Tasks that came in behind this one were
  // accepted, so they run here.
  entry = lane.waiting.pop();
  finish_here(released_first, key, lane);
  leave_lane(*entry);
  std::rethrow_exception(pool_->rejection("could not take a serial executor's task"));
}

void Lanes::free_place() noexcept {
  if ((freed_.fetch_add(2, relaxed) & 1) == 0) return;
  const Lock lock(mutex_);
  freed_.fetch_and(~std::int64_t{1}, relaxed);
  blocked_.wake_all();
}

void Lanes::job_stopped(QueuedJob& job, StateWord before) noexcept {
  if (!pool_->inherited()) forget_cancelled();
  job.stop_body(before);
}

// Cancelled entries would pile up behind a slow task, so they are purged at constant cost for each.
void Lanes::forget_cancelled() noexcept {
  free_place();
  Entries dead;
  Lock lock(mutex_);
  if (++cancelled_since_purge_ < std::max(tombstones_worth_a_purge, waiting())) return;
  cancelled_since_purge_ = 0;
  for (auto& [key, lane] : lanes_) {
    Entries all;
    all.append(lane.waiting);
    while (auto entry = all.pop()) {
      const JobRef* job = job_of(entry->task);
      (job != nullptr && job->is_tombstone() ? dead : lane.waiting).push(std::move(entry));
    }
  }
  lock.unlock();
  while (const auto entry = dead.pop()) leave_lane(*entry);
}

std::size_t Lanes::queued() {
  const Lock lock(mutex_);
  return static_cast<std::size_t>(waiting());
}

std::size_t Lanes::busy_keys() {
  const Lock lock(mutex_);
  return lanes_.size();
}

}  // namespace crewpool::detail
