// Taking tasks out of the middle of the queue.
//
// A job that is cancelled, or run by the worker that waits for it, leaves its entry behind as a
// tombstone. That takes no place in the accounts, and workers skip it. A sweep really removes
// entries: it holds the workers off, while producers carry on behind it.

#include "pool/pool.hpp"
#include "task/thresholds.hpp"

namespace crewpool::detail {

// Offers `judge` each slot from the front, without the lock. It empties those that it removes.
template <class Judge>
void Pool::sweep(Lock& lock, Judge judge) {
  sweeping_ = true;
  queue_.set_open(false);
  const std::int64_t entries = queue_.census().entries;
  const SlotQueue::Cursor front = queue_.front();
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
  queue_.skip(swept.tasks + swept.tombstones);
  tombstones_ -= swept.tombstones;
  sweeping_ = false;
  watchers_.wake_all();
  if (state() != RunState::running) sleepers_.wake_all();  // it may have emptied the queue
}

void Pool::job_stopped(QueuedJob& job, StateWord before) noexcept {
  if (inherited()) return job.stop_body(before);
  const Ref<Pool> outlives_the_call(this);  // counted late, by terminate_if_done()
  Remains remains;
  Lock lock(*this);
  ++tombstones_;
  ++totals_.cancelled;
  bury(lock, remains);
  const Override cannot_wait_for_itself(is_canceller, true);
  job.stop_body(before);
  cancels_ended_.fetch_add(1, release);  // pairs with wait_idle()
}

// Its submitter goes on to forfeit the place, which counts it again.
void Pool::tombstone_lost() noexcept {
  const Lock lock(*this);
  --tombstones_;
}

// Follows every new tombstone, and releases the lock. Behind busy workers tombstones would pile up
// without limit, so they are purged once they outnumber the tasks, at constant cost for each.
void Pool::bury(Lock& lock, Remains& remains) noexcept {
  const bool purges = tombstones_ >= tombstones_worth_a_purge &&
                      2 * tombstones_ > queue_.census().entries && !sweeping_;
  if (purges) {
    bool first = true;
    sweep(lock, [&](Slot& slot, Swept& swept) {
      if (order_ && std::exchange(first, false)) order_->purge(remains);
      if (!slot.filled()) return false;  // its writer may be this very thread
      Task entry = slot.take();
      const JobRef* job = job_of(entry);
      const bool dead =
          entry ? job != nullptr && job->is_tombstone() : !order_ || order_->take_spare();
      if (!dead) {
        slot.put(std::move(entry));
      } else {
        remains.leave_queue(entry);
        ++swept.tombstones;
      }
      return true;
    });
  }
  terminate_if_done(lock);
  lock.unlock();
}

// Moves to `victim` the oldest task that is neither promised to an idle worker nor accepted
// earlier.
bool Pool::evict_oldest(Lock& lock, Task& victim, Remains& remains) {
  watchers_.wait_until(lock, never, [this] { return !sweeping_; });
  queue_.end_lease();  // or the room that spares the oldest could go to someone else
  if (!admits_caller() || room() > 0 || (backlog() <= 0 && !paused())) return false;

  if (order_) {
    {
      const Unlocked unlocked(lock);
      do {
        victim = order_->evict();
      } while (victim && !remains.leave_queue(victim));
    }
    if (victim) ++tombstones_;
    return static_cast<bool>(victim);
  }

  queue_.set_open(false);
  std::int64_t promised = paused() ? 0 : queue_.census().idle;
  sweep(lock, [&](Slot& slot, Swept& swept) {
    if (victim) return false;
    Task entry = slot.take();
    const JobRef* job = job_of(entry);
    const bool alive = entry && (job == nullptr || !job->is_tombstone());
    if (alive && (promised-- > 0 || is_accepted(entry))) {
      slot.put(std::move(entry));
    } else if (remains.leave_queue(entry)) {
      victim = std::move(entry);
      ++swept.tasks;
    } else {
      ++swept.tombstones;
    }
    return true;
  });
  return static_cast<bool>(victim);
}

// `tasks` has room for every entry.
void Pool::drain(Lock& lock, std::vector<Task>& tasks, Remains& remains) {
  watchers_.wait_until(lock, never, [this] { return !sweeping_; });
  sweep(lock, [&](Slot& slot, Swept& swept) {
    Task entry = slot.take();
    if (!entry && order_) entry = order_->redeem();
    if (remains.leave_queue(entry)) {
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
