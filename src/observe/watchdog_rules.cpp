// From a series of snapshots to alerts. Nothing here reads a clock or touches a pool.

#include <crewpool/observe/watchdog.hpp>

#include <algorithm>
#include <string>

#include "observe/text.hpp"
#include "task/require.hpp"

namespace crewpool {
namespace {

using detail::require_positive;

Alert alert_of(Trouble trouble, const PoolSnapshot& pool, const std::string& what,
               std::chrono::nanoseconds lasted) {
  return {trouble, lasted,
          "pool " + detail::quoted_name(pool.name) + ": " + what + " for " +
              detail::rounded(lasted) + " (threads " + std::to_string(pool.stats.threads) +
              ", active " + std::to_string(pool.stats.active) + ", queued " +
              std::to_string(pool.stats.queued) + ")",
          pool};
}

// Without a queue the submitters do the waiting, unseen.
bool keeps_work_waiting(const PoolSnapshot& pool) {
  return pool.stats.queued > 0 ||
         (pool.limits.queue_capacity == std::size_t{0} &&
          pool.stats.active >= pool.limits.max_threads.value_or(unbounded));
}

}  // namespace

WatchdogRules::WatchdogRules(const WatchdogOptions& options)
    : long_task_(
          require_positive("long_task", options.long_task.value_or(std::chrono::seconds(30)))),
      near_full_(options.near_full),
      near_full_for_(require_positive("near_full_for", options.near_full_for)),
      no_progress_for_(require_positive("no_progress_for", options.no_progress_for)) {
  if (!(near_full_ > 0 && near_full_ <= 1)) {
    detail::throw_invalid("near_full", std::to_string(near_full_),
                          "it must be above 0, and at most 1");
  }
}

std::optional<std::chrono::nanoseconds> WatchdogRules::Episode::outlasts(Duration limit,
                                                                         SteadyTime time) {
  const std::chrono::nanoseconds lasted = time - since;
  if (lasted < limit.nanoseconds() || std::exchange(reported, true)) return std::nullopt;
  return lasted;
}

std::vector<Alert> WatchdogRules::check(const PoolSnapshot& pool, SteadyTime time) {
  std::vector<Alert> alerts;
  check_tasks(pool, time, alerts);
  check_queue(pool, time, alerts);
  check_progress(pool, time, alerts);
  return alerts;
}

// A task is as old as its snapshot says, or as long as it has been in sight: `time` may be virtual.
void WatchdogRules::check_tasks(const PoolSnapshot& pool, SteadyTime time,
                                std::vector<Alert>& alerts) {
  std::map<std::uint64_t, TaskEpisode> running;
  for (const WorkerSnapshot& worker : pool.workers) {
    if (!worker.task) continue;
    const RunningTask& task = *worker.task;
    const auto known = tasks_.find(worker.number);
    const bool goes_on = known != tasks_.end() && known->second.task_started == task.started;
    TaskEpisode& episode = running[worker.number];
    episode = goes_on ? known->second : TaskEpisode{{time}, task.started};
    episode.since = std::min(episode.since, time - task.running_for);

    if (const auto lasted = episode.outlasts(long_task_, time)) {
      const std::string what = "worker " + std::to_string(worker.number) + " has been running " +
                               detail::task_title(task.name);
      alerts.push_back(alert_of(Trouble::long_task, pool, what, *lasted));
      alerts.back().worker = worker;
    }
  }
  tasks_ = std::move(running);
}

void WatchdogRules::check_queue(const PoolSnapshot& pool, SteadyTime time,
                                std::vector<Alert>& alerts) {
  const std::size_t capacity = pool.limits.queue_capacity.value_or(unbounded);
  const bool has_a_limit = capacity > 0 && capacity != unbounded;
  if (pool.paused || !has_a_limit ||
      static_cast<double>(pool.stats.queued) / static_cast<double>(capacity) < near_full_) {
    return full_queue_.reset();
  }
  if (!full_queue_) full_queue_ = Episode{time};
  if (const auto lasted = full_queue_->outlasts(near_full_for_, time)) {
    const std::string what = "the queue of " + std::to_string(capacity) + " has been near full";
    alerts.push_back(alert_of(Trouble::queue_near_full, pool, what, *lasted));
  }
}

void WatchdogRules::check_progress(const PoolSnapshot& pool, SteadyTime time,
                                   std::vector<Alert>& alerts) {
  const bool progressed = std::exchange(completed_, pool.stats.completed) != pool.stats.completed;
  if (pool.paused || !keeps_work_waiting(pool)) return standstill_.reset();
  if (progressed || !standstill_) standstill_ = Episode{time};
  if (const auto lasted = standstill_->outlasts(no_progress_for_, time)) {
    alerts.push_back(alert_of(Trouble::no_progress, pool, "no task has ended", *lasted));
  }
}

}  // namespace crewpool
