#pragma once

// What a pool with PoolOptions::metrics records of its tasks, for the observe layer to read. It
// runs no user code, and is never called under the pool's lock. Each worker keeps its own
// histograms, and folds them into the pool's when it leaves. That and every reading hold one lock,
// so no count is lost or seen twice.
//
// A clock costs more than a small task does, so a task in a flood gets one reading: the end of one
// is the start of the next. That times every run, and the one slow task in a million is not missed.
// A wait needs two more readings and a label, so waits are sampled when they come thick and fast.

#include <crewpool/platform/duration.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/platform/link.hpp>

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "platform/mutex.hpp"
#include "pool/live_histogram.hpp"
#include "pool/task_name.hpp"

namespace crewpool::detail {

// One task on a worker. The pool fills in what it knows, and the monitor the rest.
struct ObservedRun {
  TaskName name;
  Instant queued_at = never;  // unless its wait is being timed
  bool is_accepted = false;

  Instant started;
  ObservedRun* outer = nullptr;  // the task that is waiting for this one
};

// What a worker has done since its last task, other than take the next.
struct SinceLastTask {
  bool was_held_up = true;
  bool found_queue_empty = false;
};

struct LiveTimings {
  LiveHistogram queue_wait;
  LiveHistogram run_time;
  LiveHistogram timer_lateness;
  Counter waits_timed;

  void add(const LiveTimings& other) noexcept;
};

// A task that has ended.
struct TaskSpan {
  std::uint64_t worker = 0;
  TaskName name;
  Instant queued_at = never;
  Instant started;
  Instant ended;
  bool failed = false;
};

// Hears of every task, under a lock of the monitor, so it may run no user code.
class SpanListener : public Link {
 public:
  virtual void on_span(const TaskSpan& span) noexcept = 0;

 protected:
  ~SpanListener() = default;
};

// What a worker is running.
struct Activity {
  Instant since = never;  // never while it is idle
  TaskName name;
  TaskName nested_name;
};

// Thread-safe. It outlives the monitors of its workers.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the workers write lines of their own
class Monitor {
 public:
  // Whether to time the wait of the task that the calling thread is queueing.
  bool wants_wait_timed() noexcept;

  // Both call `visit` under the monitor's lock. The timings include those of workers that have
  // left.
  template <class Visit>
  void for_each_worker(Visit visit);
  template <class Visit>
  void for_each_timings(Visit visit);

  CREWPOOL_API void add_listener(SpanListener& listener) noexcept;
  CREWPOOL_API void remove_listener(SpanListener& listener) noexcept;

 private:
  friend class WorkerMonitor;

  static std::uint64_t next_id() noexcept;
  template <class Visit>
  void visit_workers(Visit visit);
  void add_worker(Link& worker) noexcept;
  void retire(Link& worker, const LiveTimings& timings) noexcept;
  void tell_listeners(const TaskSpan& span) noexcept;

  const std::uint64_t id_ = next_id();
  Atomic<bool> has_listeners_{false};  // relaxed: a hint to take their lock

  // The wait of the task that was timed last. Relaxed: it is only an estimate.
  alignas(false_sharing_range) Atomic<std::chrono::nanoseconds> latest_wait_{};

  alignas(false_sharing_range) Mutex listeners_mutex_;
  Link listeners_;

  // Guarded by mutex_.
  Mutex mutex_;
  Link workers_;
  LiveTimings retired_;
};

// Called only on its worker's thread, unless it says otherwise.
class alignas(false_sharing_range) WorkerMonitor : public Link {
 public:
  WorkerMonitor(Monitor& monitor, std::uint64_t number) noexcept;
  ~WorkerMonitor();

  // These pair up, and nest when a task runs the job that it waits for.
  void task_began(ObservedRun& run, SinceLastTask before) noexcept;
  void task_ended(bool failed) noexcept;

  // These come from within a task.
  void task_named(std::string_view name) noexcept;
  void timer_fired(std::chrono::nanoseconds lateness) noexcept;
  // It is an executor's turn, and moves on to the next of that executor's own tasks.
  void part_began() noexcept;

  // Any thread may call these.
  std::uint64_t number() const noexcept { return number_; }
  const LiveTimings& timings() const noexcept { return timings_; }
  Activity activity() noexcept;

 private:
  Instant read_clock() noexcept;
  void count_wait(const ObservedRun& run) noexcept;
  void show_name(const ObservedRun& run) noexcept;

  Monitor& monitor_;
  const std::uint64_t number_;

  // Its own thread's alone.
  ObservedRun* current_ = nullptr;
  Instant last_reading_ = now();
  Instant queue_empty_at_{};  // the queue has been empty at some time since

  // When the outermost task started, or never. Relaxed: others read it under names_mutex_, and a
  // change of name takes that lock between the end of one task and the start of the next.
  Atomic<Instant> busy_since_{never};

  // Written under names_mutex_, and read under it by other threads. The name stays after its task,
  // so a run of tasks with one name, or with none, takes no lock.
  Mutex names_mutex_;
  TaskName name_;
  TaskName nested_name_;

  LiveTimings timings_;
};

template <class Visit>
void Monitor::visit_workers(Visit visit) {
  for (Link* link = workers_.next(); link != &workers_; link = link->next()) {
    visit(*static_cast<WorkerMonitor*>(link));
  }
}

template <class Visit>
void Monitor::for_each_worker(Visit visit) {
  const std::lock_guard lock(mutex_);
  visit_workers(visit);
}

template <class Visit>
void Monitor::for_each_timings(Visit visit) {
  const std::lock_guard lock(mutex_);
  visit(retired_);
  visit_workers([&](const WorkerMonitor& worker) { visit(worker.timings()); });
}

}  // namespace crewpool::detail
