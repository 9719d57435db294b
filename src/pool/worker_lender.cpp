#include "pool/worker_lender.hpp"

#include <algorithm>
#include <chrono>

namespace crewpool::detail {

Team& WorkerLender::team() {
  if (Team* team = published_team_.load(acquire)) return *team;  // pairs with the release below
  auto made = std::make_unique<Team>(pool_);
  const PoolLock lock(mutex_);
  if (!team_) {
    team_ = std::move(made);
    team_->set_width(width());
    published_team_.store(team_.get(), release);
  }
  return *team_;
}

// An elastic pool's further threads are for tasks that block, and a loop has no use for them.
std::size_t WorkerLender::width() const noexcept {
  return std::clamp(os::schedulable_cpus(), static_cast<std::size_t>(limits_.core),
                    static_cast<std::size_t>(limits_.max));
}

bool WorkerLender::call_thief(Urgency urgency) noexcept {
  constexpr std::chrono::milliseconds delay{5};
  PoolLock lock(mutex_);
  calls_.set(urgency, true);
  if (urgency == Urgency::later) calls_.later_is_due = now() + delay;
  start_thief(lock);
  if (workers_.live_or_starting() > 0 || status_.paused() || !calls_.has(urgency)) return true;
  calls_.set(urgency, false);
  return false;
}

void WorkerLender::wake_thief_if_called() noexcept {
  WaitList& sleepers = workers_.sleepers();
  if (!sleepers.empty() && calls_.begin_wake()) sleepers.wake_newest(WaitList::to_steal);
}

void WorkerLender::update(PoolLock& lock) noexcept {
  mutex_.assert_held();
  if (!team_) return;
  team_->set_width(width());
  start_thief(lock);
}

void WorkerLender::start_thief(PoolLock& lock) noexcept {
  mutex_.assert_held();
  const std::int64_t unclaimed_workers = -queue_.backlog() + workers_.starting();
  const std::int64_t wanted = calls_.count();
  if (wanted > 0 && unclaimed_workers < wanted && status_.running() && !status_.paused() &&
      std::cmp_less(workers_.live_or_starting(), team_->width())) {
    workers_.start_idle(lock);
  }
}

bool WorkerLender::begin_stealing() noexcept {
  SlotQueue& slots = queue_.slots();
  const PoolLock lock(mutex_);
  slots.end_lease();  // it counted on this worker being idle
  if (!status_.lets_tasks_start() || queue_.sweeping() || workers_.has_surplus() ||
      slots.has_entries()) {
    return false;
  }
  slots.set_idle(Worker::current->reader, false);
  return true;
}

bool WorkerLender::begin_piece() noexcept {
  const std::lock_guard lock(mutex_.plain());
  if (queue_.backlog() > 0) return false;
  workers_.count_piece();
  Worker::current->progress.begin();
  Worker::current->ending.store(Runner::Ending::none, relaxed);  // its readers hold the lock
  return true;
}

void WorkerLender::end_piece() noexcept {
  // Relaxed: the end of the piece publishes these to whoever waits for it.
  Worker& self = *Worker::current;
  self.progress.finish();
  self.ends_unhindered.store(true, relaxed);
  self.ending.store(Runner::Ending::normal, relaxed);
}

void WorkerLender::end_stealing() noexcept {
  const PoolLock lock(mutex_);
  Worker::current->ending.store(Runner::Ending::none, relaxed);  // its readers hold the lock
  queue_.slots().set_idle(Worker::current->reader, true);
}

bool WorkerLender::needs_worker_back() const noexcept {
  const SlotQueue& slots = queue_.slots();
  if (!slots.head_is_open()) return true;
  return slots.has_entries() && (Worker::current->reader.idle || !slots.has_idle_reader());
}

}  // namespace crewpool::detail
