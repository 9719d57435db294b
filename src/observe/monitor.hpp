#pragma once

// The observer of a pool with metrics. Each worker keeps its own histograms, and folds them into
// the pool's when it leaves. That and every reading hold one lock, so no count is lost or seen
// twice.
//
// A clock costs more than a small task does, so a task in a flood gets one reading: the end of one
// is the start of the next. That times every run, and the one slow task in a million is not missed.
// A wait needs two more readings and a ticket, so waits are sampled when they come thick and fast.

#include <crewpool/observe/probe.hpp>
#include <crewpool/platform/link.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "observe/live_histogram.hpp"
#include "platform/mutex.hpp"
#include "pool/pool.hpp"

namespace crewpool::detail {

struct LiveTimings {
  LiveHistogram queue_wait;
  LiveHistogram run_time;
  LiveHistogram timer_lateness;
  Tally waits_timed;

  void add(const LiveTimings& other) noexcept;
  void copy_into(PoolTimings& total) const;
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

class Monitor final : public PoolObserver {
 public:
  // Null without metrics.
  static Monitor* of(const Pool& pool) noexcept { return static_cast<Monitor*>(pool.observer()); }

  std::unique_ptr<WorkerObserver> observe_worker(std::uint64_t number) override;
  bool wants_wait_timed() noexcept override;

  CREWPOOL_API PoolTimings timings();
  std::vector<WorkerSnapshot> workers();
  CREWPOOL_API void add_listener(SpanListener& listener) noexcept;
  CREWPOOL_API void remove_listener(SpanListener& listener) noexcept;

 private:
  friend class WorkerMonitor;

  static std::uint64_t next_id() noexcept;
  void enrol(Link& worker) noexcept;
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

class alignas(false_sharing_range) WorkerMonitor final : public WorkerObserver, public Link {
 public:
  WorkerMonitor(Monitor& monitor, std::uint64_t number) noexcept;
  ~WorkerMonitor() override;

  void task_began(ObservedRun& run, Interlude before) noexcept override;
  void task_ended(bool failed) noexcept override;
  void task_named(std::string_view name) noexcept override;
  void timer_fired(std::chrono::nanoseconds lateness) noexcept override;
  void part_began() noexcept override;

  // Any thread may call these two.
  const LiveTimings& timings() const noexcept { return timings_; }
  WorkerSnapshot snapshot();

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

CREWPOOL_API PoolSnapshot snapshot_of(Pool& pool);

struct ProbeAccess {
  // Null once the pool is gone.
  static std::shared_ptr<Pool> pool(const Probe& probe) noexcept {
    std::shared_ptr<Pool> pool = probe.pool_.lock();
    return pool && !pool->disowned() && !pool->inherited() ? pool : nullptr;
  }
};

}  // namespace crewpool::detail
