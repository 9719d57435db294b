#pragma once

#include <crewpool/observe/probe.hpp>
#include <crewpool/platform/export.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace crewpool {

/// What a watchdog looks for. A paused pool can have only the first.
enum class Trouble {
  long_task,        ///< One task has been running for too long.
  queue_near_full,  ///< The queue has stayed near its capacity.
  no_progress       ///< Tasks are waiting, and none has ended. Without a queue: no thread is free.
};

/// One episode of trouble. A plain value.
struct Alert {
  Trouble trouble;                         ///< Which kind.
  std::chrono::nanoseconds lasted;         ///< So far.
  std::string message;                     ///< One line of valid UTF-8, for a log.
  PoolSnapshot pool;                       ///< What the check saw.
  std::optional<WorkerSnapshot> worker{};  ///< That of a long task.
};

/// How to make a Watchdog. A plain value. Every duration must be positive, and Duration::never()
/// turns its check off.
struct WatchdogOptions {
  /// Runs on the watchdog's own thread, one alert at a time, under no lock. Its exception goes to
  /// the pool's `on_error`. Unset: the message on stderr.
  std::function<void(const Alert&)> on_alert{};
  /// Needs a pool with `metrics`. Unset: 30 seconds on such a pool.
  std::optional<Duration> long_task{};
  /// The share of the queue's capacity that counts as near full: above 0, and at most 1.
  double near_full = 0.9;
  /// How long the queue may stay near full.
  Duration near_full_for = std::chrono::seconds(10);
  /// How long tasks may wait while none ends.
  Duration no_progress_for = std::chrono::seconds(10);
  /// The time between two snapshots.
  Duration check_every = std::chrono::seconds(1);
  /// Null for the real clock.
  ManualClock* clock = nullptr;
};

/// A Watchdog's judgement without its thread, for snapshots of one pool that you take or make up.
/// One thread at a time may use it.
class CREWPOOL_API WatchdogRules {
 public:
  /// Uses only the thresholds. Throws std::invalid_argument for a bad one.
  explicit WatchdogRules(const WatchdogOptions& options);

  /// The episodes that have become too long by `time`, each of them once. An episode ends with the
  /// first snapshot that does not show it. Throws only std::bad_alloc.
  std::vector<Alert> check(const PoolSnapshot& pool, SteadyTime time);

 private:
  struct Episode {
    // How long it has lasted, the first time that this reaches `limit`.
    std::optional<std::chrono::nanoseconds> outlasts(Duration limit, SteadyTime time);

    SteadyTime since;
    bool reported = false;
  };
  struct TaskEpisode : Episode {
    SteadyTime task_started;
  };

  void check_tasks(const PoolSnapshot& pool, SteadyTime time, std::vector<Alert>& alerts);
  void check_queue(const PoolSnapshot& pool, SteadyTime time, std::vector<Alert>& alerts);
  void check_progress(const PoolSnapshot& pool, SteadyTime time, std::vector<Alert>& alerts);

  Duration long_task_;
  double near_full_;
  Duration near_full_for_;
  Duration no_progress_for_;

  std::map<std::uint64_t, TaskEpisode> tasks_;  // by worker
  std::optional<Episode> full_queue_;
  std::optional<Episode> standstill_;
  std::uint64_t completed_ = 0;
};

/// Checks a pool at intervals, on threads of its own, until either of them is destroyed. It has no
/// calls, and any thread may destroy it.
class CREWPOOL_API Watchdog {
 public:
  /// Throws std::invalid_argument for a bad option, and std::system_error if it gets no thread.
  explicit Watchdog(const Probe& pool, WatchdogOptions options = {});
  /// Waits for an `on_alert` under way, unless that is the caller. No other follows.
  ~Watchdog();

  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

 private:
  std::stop_source stop_;
  Scheduler scheduler_;
};

}  // namespace crewpool
