#include "pool/delivery.hpp"

#include "pool/task_label.hpp"

namespace crewpool::detail {

Delivery::Delivery(Pool& pool, PoolMutex& mutex, WorkQueue& queue, const WorkerSet& workers)
    : pool_(pool),
      mutex_(mutex),
      queue_(queue),
      workers_(workers),
      order_(queue.custom_order()),
      monitor_(pool.monitor()) {}

void Delivery::deliver(Reservation place, Task& task, const TaskOptions& how) {
  if (monitor_ != nullptr) label(place, task, how.name);
  deliver_unlabelled(place, task, how.priority);
}

void Delivery::deliver_unlabelled(Reservation place, Task& task, int priority) {
  if (order_ != nullptr) [[unlikely]] {
    return deliver_in_custom_order(place.slot, place.must_wake, place.verdict, task, priority);
  }
  if (JobRef* job = job_of(task)) job->enqueue(pool_);
  publish(place, std::move(task));
}

void Delivery::deliver_accepted(Reservation place, Task& task, Wake wake) noexcept {
  if (monitor_ != nullptr) label(place, task, {});
  if (wake == Wake::later) place.must_wake = false;
  JobRef* job = job_of(task);
  const int priority = job != nullptr && order_ != nullptr ? job->priority() : 0;
  if (job != nullptr) job->enqueue(pool_);
  if (place.verdict == Pool::Verdict::new_worker) {
    static_cast<FirstTask*>(place.slot)->priority = priority;
  } else if (order_ != nullptr) {
    order_->try_push(task, priority);  // what is left to publish is the token, or else the task
  }
  publish(place, std::move(task));
}

[[gnu::noinline]] void Delivery::deliver_in_custom_order(Slot* slot, bool must_wake,
                                                         Pool::Verdict verdict, Task& task,
                                                         int priority) {
  const Reservation place{slot, must_wake, verdict};
  if (JobRef* job = job_of(task)) {
    job->set_priority(priority);
    job->enqueue(pool_);
  }
  if (verdict == Pool::Verdict::new_worker) {
    static_cast<FirstTask*>(slot)->priority = priority;
    return publish(place, std::move(task));
  }
  try {
    order_->push(std::move(task), priority);
  } catch (...) {
    cancel(place);
    throw;
  }
  publish(place, Task());
}

// Next to waking or starting a worker, a clock costs nothing.
[[gnu::noinline]] void Delivery::label(Reservation place, Task& task,
                                       std::string_view name) noexcept {
  const bool timed =
      monitor_->wants_wait_timed() || place.must_wake || place.verdict == Pool::Verdict::new_worker;
  if (timed || !name.empty()) TaskLabel::attach(task, name, timed ? now() : never);
}

void Delivery::publish(Reservation place, Task&& task) noexcept {
  if (!place.must_wake) [[likely]] {
    return place.slot->put(std::move(task));
  }
  publish_and_wake(*place.slot, std::move(task));
}

[[gnu::noinline]] void Delivery::publish_and_wake(Slot& slot, Task&& task) noexcept {
  const auto outlives_the_wake = another_ref(pool_);
  slot.put(std::move(task));
  // A worker that is awake may be a moment from taking it, and a wake-up costs far more than that.
  if (workers_.awake() > (this_thread.pool == &pool_ ? 1 : 0)) {
    spin_briefly([this] { return !queue_.slots().has_entries(); }, 4);
  }
  queue_.end_search();
}

[[gnu::noinline]] void Delivery::cancel(Reservation place) noexcept {
  if (order_ != nullptr && place.verdict == Pool::Verdict::queued) order_->add_spare();
  {
    const PoolLock lock(mutex_);
    queue_.add_tombstone();
  }
  publish(place, Task());
}

}  // namespace crewpool::detail
