#include <crewpool/observe/format.hpp>
#include <crewpool/observe/probe.hpp>

#include <format>
#include <string>
#include <string_view>

#include "observe/text.hpp"

namespace crewpool {
namespace {

using detail::quoted_name;
using detail::rounded;

std::string limit_text(std::size_t limit) {
  return limit == unbounded ? "unbounded" : std::to_string(limit);
}

std::string heading_line(const PoolSnapshot& pool) {
  return std::format("pool {}: {}{}\n", quoted_name(pool.name), pool.state,
                     pool.paused ? ", paused" : "");
}

std::string limits_line(const PoolLimits& limits) {
  const Duration keep_alive = limits.keep_alive.value_or(Duration::never());
  return std::format(
      "  limits: core {}, max {}, queue {}, keep-alive {}{}\n",
      limit_text(limits.core_threads.value_or(0)),
      limit_text(limits.max_threads.value_or(unbounded)),
      limit_text(limits.queue_capacity.value_or(unbounded)),
      keep_alive == Duration::never() ? "for ever" : rounded(keep_alive.nanoseconds()),
      limits.core_timeout.value_or(false) ? ", core threads too" : "");
}

std::string count_lines(const PoolStats& stats) {
  return std::format("  threads: {}, active {}, largest {}, failed to start {}\n", stats.threads,
                     stats.active, stats.largest, stats.failed_thread_starts) +
         std::format("  tasks: queued {}, completed {}, failed {}, cancelled {}, expired {}\n",
                     stats.queued, stats.completed, stats.failed, stats.cancelled, stats.expired) +
         std::format("  when full: rejected {}, ran on caller {}, overflowed {}\n", stats.rejected,
                     stats.ran_on_caller, stats.overflowed);
}

std::string percentile_line(std::string_view title, const Histogram& times) {
  if (times.count() == 0) return {};
  return std::format("  {}: {}\n", title, times);
}

std::string worker_line(const WorkerSnapshot& worker) {
  if (!worker.task) return std::format("  worker {}: idle\n", worker.number);
  const RunningTask& task = *worker.task;
  return std::format("  worker {}: running {} for {}{}\n", worker.number,
                     detail::task_title(task.name), rounded(task.running_for),
                     task.nested_name.empty() ? "" : ", now in " + quoted_name(task.nested_name));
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
