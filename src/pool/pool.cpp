#include "pool/pool.hpp"

#include <algorithm>

namespace crewpool::detail {

std::shared_ptr<Pool> Pool::create(PoolOptions options, ThreadPool& owner) {
  os::watch_forks();
  auto pool = make(std::move(options), owner);
  pool->self_ = pool;
  return pool;
}

Pool::Pool(PoolOptions options, ThreadPool& owner)
    : options_(std::move(options)),
      order_(options_.queue ? std::make_unique<CustomOrder>(options_.queue) : nullptr),
      errors_(std::make_shared<ErrorSink>(ErrorSink{options_.name, options_.on_error})),
      monitor_(options_.metrics ? std::make_shared<Monitor>() : nullptr),
      tickets_(monitor_ ? std::make_unique<TicketOffice>() : nullptr),
      has_task_hooks_(options_.before_task || options_.after_task),
      attends_submissions_(options_.decorator || monitor_),
      attends_runs_(has_task_hooks_ || monitor_),
      executor_(*this, owner),
      limits_(Limits::from(options_)) {}

// Whatever the holder changed, the flags in the queue's ends are made to agree with it here, and
// whoever can now go on is woken. No other code has to remember to.
void Pool::unlock() noexcept {
  if (queue_.has_overdraft() && !stays_full()) queue_.end_lease();
  if (!blocked_.empty()) {
    queue_.set_open(false);  // first, so that room made after the count brings its worker here
    for (std::int64_t places = room(); places > 0 && blocked_.wake_oldest(); --places) continue;
  }
  if (!idle_waiters_.empty() && at_rest()) idle_waiters_.wake_all();

  const bool may_start = tasks_may_start();
  queue_.set_open(may_start && blocked_.empty() && threads_ <= limits_.max);
  if (may_start && !sleepers_.empty() && thief_calls_.begin_wake()) {
    sleepers_.wake_newest(WaitList::to_steal);
  }
  queue_.set_sleepers(may_start && !sleepers_.empty());
  if (queue_.begin_search_if_needed()) {
    sleepers_.wake_newest();
    queue_.set_sleepers(!sleepers_.empty());
  }
  awake_.store(threads_ - sleepers_.size(), relaxed);
  mutex_.unlock();
}

bool Pool::tasks_may_start() const noexcept {
  return !paused() && !sweeping_ && state() < RunState::stop;
}

// Queued tasks that no idle worker is there to take; negative if workers are to spare. This is what
// the capacity bounds. Without the lock it can only fall, unless the tail is leased.
std::int64_t Pool::backlog() const noexcept {
  const auto [entries, idle] = queue_.census();
  return entries - tombstones_ - idle;
}

bool Pool::at_rest() const noexcept {
  const auto [entries, idle] = queue_.census();
  // A worker counts as active while it skips a tombstone, so none may be left for one to skip.
  const bool none_to_skip = entries == 0 || idle == 0 || paused();
  return entries <= tombstones_ && idle == threads_or_starting() && none_to_skip;
}

Pool::Endings Pool::endings() const noexcept {
  Endings seen;
  for (const Link* link = workers_.next(); link != &workers_; link = link->next()) {
    const auto* worker = static_cast<const Worker*>(link);
    seen.completed += worker->completed.read();
    // Pairs with the release in next_slot(), which follows the worker's counting.
    if (worker == this_thread.host || worker->ending.load(acquire) == Host::Ending::none) continue;
    seen.any = true;
    seen.any_unhindered = seen.any_unhindered || worker->ends_unhindered.load(relaxed);
  }
  return seen;
}

// A worker settles a future a moment before it counts the task and goes idle. Whoever has seen the
// result would be surprised to find the worker still busy, so give it that moment. May release the
// lock meanwhile.
void Pool::await_finishing_workers(Lock& lock) {
  Endings seen = endings();
  // The moment is brief if user code may be holding the worker up, or if tasks keep ending.
  // Otherwise the worker has only been preempted.
  const std::uint64_t last_of_these = seen.completed + static_cast<std::uint64_t>(threads_);
  unsigned naps_left = 1000;
  for (Backoff backoff; seen.any; seen = endings()) {
    const bool preempted =
        seen.any_unhindered && !has_task_hooks_ && seen.completed <= last_of_these;
    if (backoff.would_sleep() && (!preempted || naps_left-- == 0)) break;
    const Unlocked unlocked(lock);
    backoff.pause();
  }
}

PoolStats Pool::stats() {
  Lock lock(*this);
  await_finishing_workers(lock);
  const auto [entries, idle] = queue_.census();
  std::int64_t queued = entries - tombstones_;
  // Tasks past the capacity are on their way to idle workers, unless those are paused.
  if (!paused()) queued = std::min(queued, std::max(limits_.capacity, queued - idle));

  PoolStats stats = totals_;
  stats.threads = static_cast<std::size_t>(threads_);
  stats.active = static_cast<std::size_t>(threads_ - idle);
  stats.queued = static_cast<std::size_t>(std::max<std::int64_t>(queued, 0));
  stats.overflowed += queue_.overdrawn();
  stats.rejected = rejected_.load(relaxed);
  stats.ran_on_caller = ran_on_caller_.load(relaxed);
  stats.expired = expired_.load(relaxed);
  for (const Link* link = workers_.next(); link != &workers_; link = link->next()) {
    stats.failed += static_cast<const Worker*>(link)->failed.read();
    stats.completed += static_cast<const Worker*>(link)->completed.read();
  }
  return stats;
}

}  // namespace crewpool::detail
