// Lending idle workers to fork-join.
//
// A call for a thief stays pending until unlock() finds a sleeper to wake for it, so a worker
// steals only when the queue has nothing for it. While it has a piece it counts as busy, like any
// other.

#include <algorithm>
#include <chrono>

#include "pool/pool.hpp"

namespace crewpool::detail {

Team& Pool::team() {
  if (Team* team = published_team_.load(acquire)) return *team;  // pairs with the release below
  auto made = std::make_unique<Team>(*this);
  const Lock lock(*this);
  if (!team_) {
    team_ = std::move(made);
    team_->set_width(fork_width());
    published_team_.store(team_.get(), release);
  }
  return *team_;
}

// An elastic pool's further threads are for tasks that block, and a loop has no use for them.
std::size_t Pool::fork_width() const noexcept {
  return std::clamp(os::schedulable_cpus(), static_cast<std::size_t>(limits_.core),
                    static_cast<std::size_t>(limits_.max));
}

bool Pool::call_thief(Urgency urgency) noexcept {
  constexpr std::chrono::milliseconds delay{5};
  Lock lock(*this);
  thief_calls_.set(urgency, true);
  if (urgency == Urgency::later) thief_calls_.later_is_due = now() + delay;
  start_thief(lock);
  if (threads_or_starting() > 0 || paused() || !thief_calls_.has(urgency)) return true;
  thief_calls_.set(urgency, false);
  return false;
}

// After the limits have changed, or a pause has ended. May release the lock meanwhile.
void Pool::provide_for_thieves(Lock& lock) noexcept {
  if (!team_) return;
  team_->set_width(fork_width());
  start_thief(lock);
}

void Pool::start_thief(Lock& lock) noexcept {
  const std::int64_t unclaimed_workers = -backlog() + starting_;
  const std::int64_t wanted = thief_calls_.count();
  if (wanted > 0 && unclaimed_workers < wanted && state() == RunState::running && !paused() &&
      std::cmp_less(threads_or_starting(), team_->width())) {
    start_idle_worker(lock);
  }
}

// For a sleeper that was woken to steal. Releases the lock meanwhile.
void Pool::answer_thief_call(Lock& lock, Worker& self) {
  for (;;) {
    thief_calls_.end_wake();
    const Urgency urgency = wants_thief() ? Urgency::now : Urgency::later;
    thief_calls_.set(urgency, false);
    WaitList::Woken woken = WaitList::by_timeout;
    if (urgency == Urgency::later && !must_leave()) {
      woken = sleepers_.wait(lock, thief_calls_.later_is_due);
    }
    if (woken == WaitList::by_timeout) {
      const Unlocked unlocked(lock);
      return team_->steal(urgency);
    }
    thief_calls_.set(Urgency::later, true);  // for another sleeper, or its own next sleep
    self.searching = woken == WaitList::alone;
    if (woken != WaitList::to_steal) return;
  }
}

bool Pool::begin_stealing() noexcept {
  const Lock lock(*this);
  queue_.end_lease();  // it counted on this worker being idle
  if (!tasks_may_start() || threads_ > limits_.max || queue_.has_entries()) return false;
  queue_.set_idle(this_worker->reader, false);
  return true;
}

void Pool::set_between_pieces(bool between) noexcept {
  // Relaxed: the end of the piece publishes both to whoever waits for it.
  this_worker->ends_unhindered.store(true, relaxed);
  this_worker->ending.store(between ? Host::Ending::normal : Host::Ending::none, relaxed);
}

void Pool::end_stealing() noexcept {
  const Lock lock(*this);
  set_between_pieces(false);
  queue_.set_idle(this_worker->reader, true);
}

bool Pool::needs_worker_back() const noexcept {
  if (!queue_.head_is_open()) return true;
  return queue_.has_entries() && (this_worker->reader.idle || !queue_.has_idle_reader());
}

}  // namespace crewpool::detail
