// Moving an admitted task into its slot, under no lock, and waking a worker for it.

#include "pool/pool.hpp"

namespace crewpool::detail {

void Pool::deliver(Place place, Task& task, const TaskOptions& how) {
  if (monitor_) issue_ticket(place, task, how.name);
  fill(place, task, how.priority);
}

void Pool::fill(Place place, Task& task, int priority) {
  if (JobRef* job = job_of(task)) job->enqueue(*this);
  if (order_ && place.fate == Fate::queued && !is_accepted(task)) [[unlikely]] {
    return fill_in_custom_order(place.slot, place.must_wake, task, priority);
  }
  publish(place, std::move(task));
}

[[gnu::noinline]] void Pool::fill_in_custom_order(Slot* slot, bool must_wake, Task& task,
                                                  int priority) {
  const Place place{slot, must_wake, Fate::queued};
  try {
    order_->push(std::move(task), priority);
  } catch (...) {
    Ticket::take(task);
    forfeit(place);
    throw;
  }
  publish(place, Task());
}

void Pool::publish(Place place, Task&& task) noexcept {
  if (!place.must_wake) [[likely]] {
    return place.slot->put(std::move(task));
  }
  publish_and_wake(*place.slot, std::move(task));
}

[[gnu::noinline]] void Pool::publish_and_wake(Slot& slot, Task&& task) noexcept {
  // Once published, the task may run and have the pool destroyed.
  const auto outlives_the_wake = another_ref(*this);
  slot.put(std::move(task));
  // A worker that is awake may be a moment from taking it, and a wake-up costs far more than that.
  if (awake_.load(relaxed) > (this_thread.pool == this ? 1 : 0))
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
