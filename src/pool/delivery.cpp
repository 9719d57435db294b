// Moving an admitted task into its slot, under no lock, and waking a worker for it.

#include "pool/pool.hpp"

namespace crewpool::detail {

void Pool::deliver(Place place, Task& task, const TaskOptions& how) {
  if (monitor_) issue_ticket(place, task, how.name);
  fill(place, task, how.priority);
}

void Pool::fill(Place place, Task& task, int priority) {
  if (JobRef* job = job_of(task)) job->enlist(*this);
  if (order_ && place.fate == Fate::queued && !is_accepted(task)) [[unlikely]] {
    try {
      order_->push(std::move(task), priority);
    } catch (...) {
      Ticket::take(task);
      forfeit(place);
      throw;
    }
    return publish(place, Task());
  }
  publish(place, std::move(task));
}

void Pool::publish(Place place, Task&& task) noexcept {
  if (!place.must_wake) [[likely]] {
    return place.slot->put(std::move(task));
  }
  // Once published, the task may run and have the pool destroyed.
  const auto outlives_the_wake = another_ref(*this);
  place.slot->put(std::move(task));
  // A worker that is awake may be a moment from taking it, and a wake-up costs far more than that.
  if (awake_.load(relaxed) > (this_thread.home == this ? 1 : 0))
    spin_briefly([this] { return !queue_.has_entries(); }, 4);
  if (!queue_.end_search()) hand_search_on();
}

// The task for a place could not be built.
[[gnu::noinline]] void Pool::forfeit(Place place) noexcept {
  if (order_ && place.fate == Fate::queued) order_->add_spare();
  {
    const Lock lock(*this);
    ++tombstones_;
  }
  publish(place, Task());
}

}  // namespace crewpool::detail
