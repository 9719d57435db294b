#include "pool/work_queue.hpp"

#include "task/thresholds.hpp"

namespace crewpool::detail {

WorkQueue::WorkQueue(PoolMutex& mutex, const std::shared_ptr<TaskQueue>& order)
    : mutex_(mutex),
      order_(order ? std::make_unique<CustomOrder>(order) : nullptr),
      sweep_waiters_(mutex.plain()) {}

[[gnu::noinline]] void WorkQueue::hand_search_on() noexcept {
  const PoolLock lock(mutex_);
  slots_.abandon_search();  // unlocking gives it to the newest sleeper, if it is still needed
}

std::int64_t WorkQueue::backlog() const noexcept {
  mutex_.assert_held();
  const SlotQueue::Counts counts = slots_.counts();
  return counts.entries - tombstones_ - counts.idle;
}

void WorkQueue::await_sweep(PoolLock& lock) {
  mutex_.assert_held();
  while (sweeping_) sweep_waiters_.wait(lock);
}

// Offers `judge` each slot from the front, without the lock. It empties those that it removes.
template <class Judge>
void WorkQueue::sweep(PoolLock& lock, Judge judge) {
  mutex_.assert_held();
  sweeping_ = true;
  slots_.set_open(false);
  const std::int64_t entries = slots_.counts().entries;
  const SlotQueue::Cursor front = slots_.front();
  Swept swept;
  {
    const Unlocked unlocked(lock);
    SlotQueue::Cursor end = front;
    std::int64_t visited = 0;
    for (; visited < entries; ++visited) {
      SlotQueue::Cursor next = end;
      if (!judge(next.step_forward(), swept)) break;
      end = next;
    }
    // Close the gaps towards the tail, so that they all end up in front of the head.
    for (SlotQueue::Cursor from = end, to = end; visited > 0; --visited) {
      if (Slot& slot = from.step_back(); slot.filled()) to.step_back().put(slot.take());
    }
  }
  slots_.skip(swept.tasks + swept.tombstones);
  tombstones_ -= swept.tombstones;
  sweeping_ = false;
  sweep_waiters_.wake_all();
}

bool WorkQueue::purge_if_due(PoolLock& lock, RemovedJobs& removed) noexcept {
  mutex_.assert_held();
  if (tombstones_ < tombstones_worth_a_purge || tombstones_ <= tasks() || sweeping_) return false;
  bool first = true;
  sweep(lock, [&](Slot& slot, Swept& swept) {
    if (order_ && std::exchange(first, false)) order_->purge(removed);
    if (!slot.filled()) return false;  // its writer may be this very thread
    Task entry = slot.take();
    const JobRef* job = job_of(entry);
    const bool dead =
        entry ? job != nullptr && job->is_tombstone() : !order_ || order_->take_spare();
    if (!dead) {
      slot.put(std::move(entry));
    } else {
      removed.leave_queue(entry);
      ++swept.tombstones;
    }
    return true;
  });
  return true;
}

void WorkQueue::evict_oldest(PoolLock& lock, bool workers_take, Task& victim,
                             RemovedJobs& removed) {
  mutex_.assert_held();
  if (order_) {
    {
      const Unlocked unlocked(lock);
      do {
        victim = order_->evict();
      } while (victim && !removed.leave_queue(victim));
    }
    if (victim) ++tombstones_;
    return;
  }

  slots_.set_open(false);
  std::int64_t promised = workers_take ? slots_.counts().idle : 0;
  sweep(lock, [&](Slot& slot, Swept& swept) {
    if (victim) return false;
    Task entry = slot.take();
    const JobRef* job = job_of(entry);
    const bool alive = entry && (job == nullptr || !job->is_tombstone());
    if (alive && (promised-- > 0 || is_accepted(entry))) {
      slot.put(std::move(entry));
    } else if (removed.leave_queue(entry)) {
      victim = std::move(entry);
      ++swept.tasks;
    } else {
      ++swept.tombstones;
    }
    return true;
  });
}

void WorkQueue::take_all(PoolLock& lock, std::vector<Task>& tasks, RemovedJobs& removed) {
  sweep(lock, [&](Slot& slot, Swept& swept) {
    Task entry = slot.take();
    if (int priority = 0; !entry && order_) entry = order_->pop(priority);
    if (removed.leave_queue(entry)) {
      if (JobRef* job = job_of(entry)) job->hand_to_user();
      tasks.push_back(std::move(entry));
      ++swept.tasks;
    } else {
      ++swept.tombstones;
    }
    return true;
  });
}

}  // namespace crewpool::detail
