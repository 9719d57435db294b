#pragma once

#include <crewpool/observe/histogram.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/pool/thread_pool.hpp>
#include <crewpool/schedule/scheduler.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace crewpool {

namespace detail {
struct ProbeAccess;
}

/// What a worker is running. A plain value.
struct RunningTask {
  std::string name{};                      ///< As given, or empty.
  SteadyTime started{};                    ///< No two tasks of one worker have the same.
  std::chrono::nanoseconds running_for{};  ///< So far.
  std::string nested_name{};  ///< Of a job that it waits for, and has taken to run itself.
};

/// One worker of a pool. A plain value.
struct WorkerSnapshot {
  std::uint64_t number = 0;           ///< Its thread is called `<pool>-<number>`.
  std::optional<RunningTask> task{};  ///< Unset while it is idle.
};

/// A pool at one moment, exact when the pool is at rest. A plain value.
struct PoolSnapshot {
  std::string name{};                     ///< That of its PoolOptions.
  RunState state = RunState::running;     ///< As ThreadPool::state().
  bool paused = false;                    ///< Between pause() and resume().
  bool has_metrics = false;               ///< As PoolOptions::metrics.
  PoolLimits limits{};                    ///< With every field set.
  PoolStats stats{};                      ///< As ThreadPool::stats().
  std::vector<WorkerSnapshot> workers{};  ///< By number. Empty without PoolOptions::metrics.
};

/// The times of all the tasks that a pool's workers, past and present, have run. A plain value.
struct PoolTimings {
  /// From getting a place in the queue to starting. Every task that a worker takes from the queue
  /// counts once. In a flood only a sample is timed, and the others count as the last one timed.
  Histogram queue_wait{};
  /// From start to end, hooks included. Every task is timed, so it counts PoolStats::completed.
  Histogram run_time{};
  /// From a scheduled job's due time to its start, by its scheduler's clock. Every run is timed.
  Histogram timer_lateness{};
  /// How many of the queue waits were timed.
  std::uint64_t waits_timed = 0;
};

/// A view of a pool that may outlive it, and does not keep it running. A ThreadPool converts to
/// one, and so does a Scheduler, for the pool that its jobs run on.
///
/// Every call is thread-safe, also from the pool's own tasks and while the pool is being destroyed.
/// Making one of a pool inherited through fork() throws std::logic_error, and one made before the
/// fork finds its pool gone. Otherwise only std::bad_alloc is thrown.
class CREWPOOL_API Probe {
 public:
  /// A view of `pool`.
  Probe(const ThreadPool& pool);
  /// A view of the pool that `scheduler` runs its jobs on.
  Probe(const Scheduler& scheduler);

  /// Empty once the pool is gone.
  std::optional<PoolSnapshot> snapshot() const;
  /// Empty once the pool is gone, and without PoolOptions::metrics.
  std::optional<PoolTimings> timings() const;

 private:
  friend struct detail::ProbeAccess;
  std::weak_ptr<detail::Pool> pool_;
};

/// A pool's limits, counts, percentiles and workers, in lines for people to read. Always valid
/// UTF-8, with names quoted and escaped. Thread-safe; throws only std::bad_alloc.
CREWPOOL_API std::string dump(const Probe& pool);
/// The same for a snapshot, which has no percentiles.
CREWPOOL_API std::string dump(const PoolSnapshot& pool);

}  // namespace crewpool
