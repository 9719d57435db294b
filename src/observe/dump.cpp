#include <crewpool/observe/probe.hpp>

#include <string>

#include "observe/text.hpp"
#include "pool/state_name.hpp"

namespace crewpool {
namespace {

using detail::quoted_name;
using detail::rounded;

std::string limit_text(std::size_t limit) {
  return limit == unbounded ? "unbounded" : std::to_string(limit);
}

std::string heading_line(const PoolSnapshot& pool) {
  return "pool " + quoted_name(pool.name) + ": " + detail::state_name(pool.state) +
         (pool.paused ? ", paused\n" : "\n");
}

std::string limits_line(const PoolLimits& limits) {
  const Duration keep_alive = limits.keep_alive.value_or(Duration::never());
  return "  limits: core " + limit_text(limits.core_threads.value_or(0)) + ", max " +
         limit_text(limits.max_threads.value_or(unbounded)) + ", queue " +
         limit_text(limits.queue_capacity.value_or(unbounded)) + ", keep-alive " +
         (keep_alive == Duration::never() ? "for ever" : rounded(keep_alive.nanoseconds())) +
         (limits.core_timeout.value_or(false) ? ", core threads too\n" : "\n");
}

std::string count_lines(const PoolStats& stats) {
  using std::to_string;
  return "  threads: " + to_string(stats.threads) + ", active " + to_string(stats.active) +
         ", largest " + to_string(stats.largest) + ", failed to start " +
         to_string(stats.failed_thread_starts) + "\n  tasks: queued " + to_string(stats.queued) +
         ", completed " + to_string(stats.completed) + ", failed " + to_string(stats.failed) +
         ", cancelled " + to_string(stats.cancelled) + ", expired " + to_string(stats.expired) +
         "\n  when full: rejected " + to_string(stats.rejected) + ", ran on caller " +
         to_string(stats.ran_on_caller) + ", overflowed " + to_string(stats.overflowed) + "\n";
}

std::string percentile_line(const std::string& title, const Histogram& times) {
  if (times.count() == 0) return {};
  return "  " + title + ": p50 " + rounded(times.percentile(50)) + ", p90 " +
         rounded(times.percentile(90)) + ", p99 " + rounded(times.percentile(99)) + ", max " +
         rounded(times.max()) + ", of " + std::to_string(times.count()) + "\n";
}

std::string worker_line(const WorkerSnapshot& worker) {
  const std::string start = "  worker " + std::to_string(worker.number) + ": ";
  if (!worker.task) return start + "idle\n";
  const RunningTask& task = *worker.task;
  return start + "running " + detail::task_title(task.name) + " for " + rounded(task.running_for) +
         (task.nested_name.empty() ? "" : ", now in " + quoted_name(task.nested_name)) + "\n";
}

std::string dump_text(const PoolSnapshot& pool, const PoolTimings& timings) {
  std::string text = heading_line(pool) + limits_line(pool.limits) + count_lines(pool.stats) +
                     percentile_line("queue wait", timings.queue_wait) +
                     percentile_line("run time", timings.run_time) +
                     percentile_line("timer lateness", timings.timer_lateness);
  for (const WorkerSnapshot& worker : pool.workers) text += worker_line(worker);
  if (!pool.has_metrics) text += "  workers: not tracked without PoolOptions::metrics\n";
  return text;
}

}  // namespace

std::string dump(const PoolSnapshot& pool) { return dump_text(pool, {}); }

std::string dump(const Probe& pool) {
  const std::optional<PoolSnapshot> snapshot = pool.snapshot();
  if (!snapshot) return "pool: destroyed\n";
  return dump_text(*snapshot, pool.timings().value_or(PoolTimings()));
}

}  // namespace crewpool
