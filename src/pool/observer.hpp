#pragma once

// What a pool with PoolOptions::metrics tells about its tasks, and all that it knows of whoever
// listens. An observer runs no user code, and is never called under the pool's lock.

#include <crewpool/platform/duration.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>

#include "pool/ticket.hpp"

namespace crewpool::detail {

// One task on a worker. The pool fills in what it knows, and the observer the rest.
struct ObservedRun {
  TaskName name;
  Instant queued_at = never;  // unless its wait is being timed
  bool is_accepted = false;

  Instant started;
  ObservedRun* outer = nullptr;  // the task that is waiting for this one
};

// What a worker has done since its last task, other than take the next.
struct Interlude {
  bool was_held_up = true;
  bool found_queue_empty = false;
};

// Called only on its worker's thread.
class WorkerObserver {
 public:
  virtual ~WorkerObserver() = default;

  // These pair up, and nest when a task runs the job that it waits for.
  virtual void task_began(ObservedRun& run, Interlude before) noexcept = 0;
  virtual void task_ended(bool failed) noexcept = 0;

  // These come from within a task.
  virtual void task_named(std::string_view name) noexcept = 0;
  virtual void timer_fired(std::chrono::nanoseconds lateness) noexcept = 0;
  // It is an executor's turn, and moves on to the next of that executor's own tasks.
  virtual void part_began() noexcept = 0;
};

// Thread-safe. It outlives the observers that it makes.
class PoolObserver {
 public:
  // The observe layer defines this.
  static std::unique_ptr<PoolObserver> create();
  virtual ~PoolObserver() = default;

  virtual std::unique_ptr<WorkerObserver> observe_worker(std::uint64_t number) = 0;
  // Whether to time the wait of the task that the calling thread is queueing.
  virtual bool wants_wait_timed() noexcept = 0;
};

}  // namespace crewpool::detail
