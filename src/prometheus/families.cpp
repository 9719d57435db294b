#include "prometheus/families.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>

namespace crewpool::detail {
namespace {

using namespace std::chrono_literals;
using prometheus::MetricType;

constexpr double infinity = std::numeric_limits<double>::infinity();

// Each has at most two significant digits, so Histogram counts exactly up to it.
constexpr auto bucket_bounds = std::to_array<std::chrono::nanoseconds>(
    {1us,  5us,   10us,  50us,  100us, 250us,  500us, 1ms, 2500us, 5ms, 10ms, 25ms,
     50ms, 100ms, 250ms, 500ms, 1s,    2500ms, 5s,    10s, 30s,    60s, 300s});

double seconds(std::chrono::duration<double> span) { return span.count(); }

double limit(std::size_t value) {
  return value == unbounded ? infinity : static_cast<double>(value);
}

// Writes the series of one pool or scheduler, which is its `kind`.
class SeriesWriter {
 public:
  SeriesWriter(std::vector<prometheus::MetricFamily>& families, std::string kind, std::string label)
      : families_(families), kind_(std::move(kind)), label_(std::move(label)) {}

  template <class Number>
  void gauge(const std::string& name, Number value, const char* help) {
    series(name, MetricType::Gauge, help).gauge.value = static_cast<double>(value);
  }

  void counter(const std::string& name, std::uint64_t value, const char* help) {
    series(name + "_total", MetricType::Counter, help).counter.value = static_cast<double>(value);
  }

  void histogram(const std::string& name, const Histogram& values, const char* help) {
    auto& out = series(name + "_seconds", MetricType::Histogram, help).histogram;
    out.sample_count = values.count();
    out.sample_sum = values.sum().count();
    for (const std::chrono::nanoseconds bound : bucket_bounds) {
      out.bucket.push_back({values.count_at_most(bound), seconds(bound)});
    }
    out.bucket.push_back({out.sample_count, infinity});
  }

 private:
  prometheus::ClientMetric& series(const std::string& name, MetricType type, const char* help) {
    const std::string full_name = "crewpool_" + kind_ + "_" + name;
    auto family = std::ranges::find(families_, full_name, &prometheus::MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {full_name, help, type, {}});
    prometheus::ClientMetric& metric = family->metric.emplace_back();
    metric.label.push_back({kind_, label_});
    return metric;
  }

  std::vector<prometheus::MetricFamily>& families_;
  std::string kind_;
  std::string label_;
};

}  // namespace

void Families::add(const std::string& label, const PoolSnapshot& pool) {
  SeriesWriter out(families_, "pool", label);
  const PoolStats& stats = pool.stats;
  out.gauge("running", pool.state == RunState::running, "1 until the pool is shut down.");
  out.gauge("paused", pool.paused, "1 while the pool is paused.");
  out.gauge("core_threads", limit(*pool.limits.core_threads), "Threads kept while idle.");
  out.gauge("max_threads", limit(*pool.limits.max_threads), "The most threads allowed.");
  out.gauge("queue_capacity", limit(*pool.limits.queue_capacity), "Tasks that may wait.");
  out.gauge("threads", stats.threads, "Threads that the pool has.");
  out.gauge("active_threads", stats.active, "Threads that are running a task.");
  out.gauge("largest_threads", stats.largest, "The most threads that the pool has had.");
  out.gauge("queued_tasks", stats.queued, "Tasks that are waiting for a thread.");
  out.counter("tasks_completed", stats.completed, "Tasks finished, the failed ones included.");
  out.counter("tasks_failed", stats.failed, "Tasks that threw.");
  out.counter("tasks_cancelled", stats.cancelled, "Tasks cancelled while queued.");
  out.counter("tasks_rejected", stats.rejected, "Tasks refused or discarded.");
  out.counter("tasks_expired", stats.expired, "Tasks that waited past their queue deadline.");
  out.counter("tasks_run_on_caller", stats.ran_on_caller, "Tasks that their submitter ran.");
  out.counter("tasks_overflowed", stats.overflowed, "Tasks admitted past the queue's capacity.");
  out.counter("thread_start_failures", stats.failed_thread_starts, "Threads that did not start.");
  if (!pool.has_metrics) return;

  std::chrono::nanoseconds longest{};
  for (const WorkerSnapshot& worker : pool.workers) {
    if (worker.task) longest = std::max(longest, worker.task->running_for);
  }
  out.gauge("longest_running_task_seconds", seconds(longest), "Age of the oldest running task.");
}

void Families::add(const std::string& label, const PoolTimings& timings) {
  SeriesWriter out(families_, "pool", label);
  out.histogram("queue_wait", timings.queue_wait, "Time from being queued to starting.");
  out.histogram("run_time", timings.run_time, "Time from a task's start to its end.");
  out.histogram("timer_lateness", timings.timer_lateness, "Time from being due to starting.");
  out.counter("queue_waits_timed", timings.waits_timed, "Queue waits measured, not estimated.");
}

void Families::add(const std::string& label, const SchedulerStats& scheduler) {
  SeriesWriter out(families_, "scheduler", label);
  out.gauge("pending_jobs", scheduler.pending, "Jobs that wait for their time.");
  out.gauge("active_jobs", scheduler.active, "Jobs that are due or running.");
  out.counter("runs", scheduler.runs, "Runs that have ended, the failed ones included.");
  out.counter("runs_failed", scheduler.failures, "Runs that threw.");
  out.counter("runs_missed", scheduler.misses, "Due times that passed without a run.");
  out.counter("jobs_cancelled", scheduler.cancelled, "Jobs cancelled, by shutdown too.");
}

void Families::add(const std::string& label, const FlowStats& flow) {
  SeriesWriter out(families_, "flow", label);
  out.gauge("limit", limit(flow.limit), "Its permits, burst, capacity or concurrency.");
  out.gauge("in_use", flow.in_use, "Permits out, tokens spent, items held or places taken.");
  out.gauge("waiting", flow.waiting, "Callers or tasks that are waiting.");
  out.counter("waits", flow.waits, "Callers or tasks that have had to wait.");
  out.counter("waits_cancelled", flow.cancelled, "Waits that were cancelled or timed out.");
}

void Families::add(const std::string& label, const RetryStats& retry) {
  SeriesWriter out(families_, "retry", label);
  out.counter("calls", retry.calls, "Calls that have made their first attempt.");
  out.counter("retries", retry.retries, "Attempts after the first.");
  out.counter("failures", retry.failures, "Calls that gave up on an error.");
}

}  // namespace crewpool::detail
