#pragma once

#include <crewpool/schedule/manual_clock.hpp>
#include <crewpool/task/task.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <string_view>

namespace crewpool {

/// What a fixed-rate or triggered job does about the times that passed while it could not run.
enum class MissedRuns {
  run_once,  ///< One late run, then back to the original times.
  skip,      ///< No late run: wait for the next original time.
  catch_up   ///< Every run, back to back.
};

/// Options for one scheduled job. A plain value.
struct JobOptions {
  /// For its handle and for SchedulerOptions::decorator, and for dumps, alerts and traces.
  std::string name{};
  /// What to do after a stall.
  MissedRuns missed_runs = MissedRuns::run_once;
  /// An exception ends the series and fails its future. Otherwise the series goes on.
  bool stop_on_error = false;
  /// Each run starts a random time later, up to this. The original times do not drift.
  Duration jitter = Duration::zero();
};

/// What SchedulerOptions::decorator learns of a job. A plain value, whose name lives only during
/// that call.
struct JobInfo {
  std::string_view name;  ///< That of its JobOptions.
  bool repeats;           ///< False for a one-shot job.
};

/// How to make a Scheduler. A plain value, which the constructor checks. Callbacks run on many
/// threads at once.
struct SchedulerOptions {
  /// Null for the real clocks.
  ManualClock* clock = nullptr;
  /// One-shot jobs that are not yet due survive shutdown(), and the destructor waits for them.
  bool run_delayed_after_shutdown = false;
  /// Repeating jobs survive shutdown(), until cancelled, shutdown_now() or destruction.
  bool run_periodic_after_shutdown = false;
  /// Wraps each job once, on the thread that schedules it, inside the pool's own decorator. The
  /// wrapper is called for every run.
  std::function<Task(Task, const JobInfo&)> decorator{};
  /// Names its threads, and its own pool if it has one.
  std::string name = "scheduler";
  /// PoolOptions::on_error of its own pool. On a pool of yours, set it there instead.
  std::function<void(std::exception_ptr)> on_error{};
  /// PoolOptions::metrics of its own pool, which then also times how late jobs start. A pool of
  /// yours must have it set.
  bool metrics = false;
};

/// What has become of one job's runs. A plain value.
struct JobCounts {
  std::uint64_t runs;      ///< Runs that have ended, the failed ones included.
  std::uint64_t failures;  ///< Of those, the ones that threw.
  std::uint64_t misses;    ///< Times that passed without a run of their own.
};

/// A snapshot of a scheduler, exact when no job is running. A plain value.
struct SchedulerStats {
  std::size_t pending;      ///< Jobs that wait for their time.
  std::size_t active;       ///< Jobs that are due or running.
  std::uint64_t runs;       ///< The sum of all JobCounts::runs.
  std::uint64_t failures;   ///< The sum of all JobCounts::failures.
  std::uint64_t misses;     ///< The sum of all JobCounts::misses.
  std::uint64_t cancelled;  ///< Jobs cancelled through their handle or by shutdown.
};

}  // namespace crewpool
