#pragma once

// Moves an admitted task into its slot, under no lock, and wakes a worker for it. It labels the
// task with what the monitor needs to know. Thread-safe.

#include <string_view>

#include "pool/admission.hpp"
#include "pool/pool.hpp"
#include "pool/work_queue.hpp"
#include "pool/worker_set.hpp"

namespace crewpool::detail {

// Each reservation must go to exactly one of these calls. Once that returns, the task may have run
// and destroyed the pool.
class Delivery {
 public:
  Delivery(Pool& pool, PoolMutex& mutex, WorkQueue& queue, const WorkerSet& workers);

  // Throws what a custom queue throws, and has then cancelled the reservation.
  void deliver(Reservation place, Task& task, const TaskOptions& how);
  // The same for a pool without metrics.
  void deliver_unlabelled(Reservation place, Task& task, int priority);
  // Accepted work cannot be refused, and has its priority in its job. To wake later, the caller
  // keeps the search that came with the reservation.
  enum class Wake { now, later };
  void deliver_accepted(Reservation place, Task& task, Wake wake = Wake::now) noexcept;
  // The task could not be built.
  void cancel(Reservation place) noexcept;

 private:
  void label(Reservation place, Task& task, std::string_view name) noexcept;
  void deliver_in_custom_order(Slot* slot, bool must_wake, Pool::Verdict verdict, Task& task,
                               int priority);
  void publish(Reservation place, Task&& task) noexcept;
  void publish_and_wake(Slot& slot, Task&& task) noexcept;

  Pool& pool_;
  PoolMutex& mutex_;
  WorkQueue& queue_;
  const WorkerSet& workers_;
  CustomOrder* const order_;  // null for arrival order
  Monitor* const monitor_;    // null without metrics
};

}  // namespace crewpool::detail
