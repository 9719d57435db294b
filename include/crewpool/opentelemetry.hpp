// Spans and metrics for OpenTelemetry. Link crewpool::opentelemetry; docs/opentelemetry.md has an
// example. It is all headers, so that it is compiled with the program's own ABI of OpenTelemetry.
#pragma once

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/adapt/otel_instruments.hpp>
#include <crewpool/adapt/otel_storage.hpp>
#include <crewpool/crewpool.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

namespace crewpool {

/// Makes OpenTelemetry's active span and baggage follow work as a ContextLocal does: into tasks,
/// continuations, scheduled jobs and coroutines, on every pool.
///
/// It replaces OpenTelemetry's context storage, so call it at the start of `main`, before any span
/// is active and while no other thread uses OpenTelemetry. Calling it again changes nothing.
inline void propagate_opentelemetry_context() {
  using opentelemetry::context::RuntimeContextStorage;
  opentelemetry::context::RuntimeContext::SetRuntimeContextStorage(
      opentelemetry::nostd::shared_ptr<RuntimeContextStorage>(new detail::OtelStorage));
}

/// Gives a meter the figures of one pool or scheduler while this object lives. It reads them at
/// each collection, and costs nothing in between.
///
/// Points have the attribute `pool` or `scheduler`, whose value is the name, so give each a name of
/// its own. It may be made and destroyed during a collection, but not by one of its callbacks.
class OpenTelemetryMetrics {
  using Meter = opentelemetry::metrics::Meter;

 public:
  /// For a pool, which may be destroyed first. Throws std::logic_error if it was inherited through
  /// fork().
  OpenTelemetryMetrics(Meter& meter, const ThreadPool& pool)
      : OpenTelemetryMetrics(meter, Probe(pool)) {}

  /// For a scheduler, which must outlive this object. It leaves out the pool that the jobs run on.
  OpenTelemetryMetrics(Meter& meter, const Scheduler& scheduler)
      : instruments_("scheduler", scheduler.name()) {
    const auto stat = [&scheduler](auto field) {
      return [&scheduler, field] { return static_cast<double>(scheduler.stats().*field); };
    };
    using Stats = SchedulerStats;
    auto& out = instruments_;
    out.gauge(meter, "pending_jobs", "{job}", "Jobs that wait.", stat(&Stats::pending));
    out.gauge(meter, "active_jobs", "{job}", "Jobs due or running.", stat(&Stats::active));
    out.counter(meter, "runs", "{run}", "Runs that have ended.", stat(&Stats::runs));
    out.counter(meter, "runs_failed", "{run}", "Runs that threw.", stat(&Stats::failures));
    out.counter(meter, "runs_missed", "{run}", "Due times with no run.", stat(&Stats::misses));
    out.counter(meter, "jobs_cancelled", "{job}", "Jobs cancelled.", stat(&Stats::cancelled));
  }

  /// For the pool that a probe views, such as a scheduler's own. Throws std::bad_optional_access if
  /// that pool is gone.
  OpenTelemetryMetrics(Meter& meter, const Probe& pool)
      : instruments_("pool", pool.snapshot().value().name) {
    add_limits(meter, pool);
    add_counts(meter, pool);
    add_times(meter, pool);
  }

 private:
  using Reader = detail::OtelInstruments::Reader;

  static Reader from_snapshot(const Probe& pool, auto read) {
    return [pool, read] {
      return pool.snapshot().and_then(
          [&](const PoolSnapshot& now) -> std::optional<double> { return read(now); });
    };
  }

  void add_limits(Meter& meter, const Probe& pool) {
    const auto limit = [&pool](auto field) {
      return from_snapshot(pool, [field](const PoolSnapshot& now) {
        const std::size_t value = (now.limits.*field).value_or(unbounded);
        return value == unbounded ? std::nullopt : std::optional(static_cast<double>(value));
      });
    };
    using Limits = PoolLimits;
    auto& out = instruments_;
    out.gauge(meter, "running", "", "1 until shutdown.", from_snapshot(pool, [](const auto& now) {
                return now.state == RunState::running ? 1.0 : 0.0;
              }));
    out.gauge(meter, "paused", "", "1 while paused.",
              from_snapshot(pool, [](const auto& now) { return now.paused ? 1.0 : 0.0; }));
    out.gauge(meter, "core_threads", "{thread}", "Threads kept idle.",
              limit(&Limits::core_threads));
    out.gauge(meter, "max_threads", "{thread}", "Threads allowed.", limit(&Limits::max_threads));
    out.gauge(meter, "queue_capacity", "{task}", "Tasks that may wait.",
              limit(&Limits::queue_capacity));
  }

  void add_counts(Meter& meter, const Probe& pool) {
    const auto stat = [&pool](auto field) {
      return from_snapshot(
          pool, [field](const PoolSnapshot& now) { return static_cast<double>(now.stats.*field); });
    };
    using Stats = PoolStats;
    auto& out = instruments_;
    out.gauge(meter, "threads", "{thread}", "Threads, busy or idle.", stat(&Stats::threads));
    out.gauge(meter, "active_threads", "{thread}", "Busy threads.", stat(&Stats::active));
    out.gauge(meter, "largest_threads", "{thread}", "Most threads yet.", stat(&Stats::largest));
    out.gauge(meter, "queued_tasks", "{task}", "Tasks that wait.", stat(&Stats::queued));
    out.counter(meter, "thread_start_failures", "{thread}", "Threads that did not start.",
                stat(&Stats::failed_thread_starts));
    const auto tasks = [&](const char* name, const char* description, auto field) {
      out.counter(meter, name, "{task}", description, stat(field));
    };
    tasks("tasks_completed", "Tasks finished, the failed ones included.", &Stats::completed);
    tasks("tasks_failed", "Tasks that threw.", &Stats::failed);
    tasks("tasks_cancelled", "Tasks cancelled while queued.", &Stats::cancelled);
    tasks("tasks_rejected", "Tasks refused or discarded.", &Stats::rejected);
    tasks("tasks_expired", "Tasks that waited past their queue deadline.", &Stats::expired);
    tasks("tasks_run_on_caller", "Tasks that their submitter ran.", &Stats::ran_on_caller);
    tasks("tasks_overflowed", "Tasks admitted past the queue's capacity.", &Stats::overflowed);
  }

  // OpenTelemetry has no asynchronous histogram, so each gives its sum and its count.
  void add_times(Meter& meter, const Probe& pool) {
    if (!pool.timings()) return;
    const auto histogram = [&](const std::string& name, Histogram PoolTimings::* field) {
      const auto part = [&](auto read) {
        return [pool, field, read] {
          return pool.timings().transform([&](const PoolTimings& all) { return read(all.*field); });
        };
      };
      instruments_.counter(meter, (name + ".sum").c_str(), "s", "Their total time.",
                           part([](const Histogram& times) { return times.sum().count(); }));
      instruments_.counter(
          meter, (name + ".count").c_str(), "{task}", "How many there were.",
          part([](const Histogram& times) { return static_cast<double>(times.count()); }));
    };
    histogram("queue_wait", &PoolTimings::queue_wait);
    histogram("run_time", &PoolTimings::run_time);
    histogram("timer_lateness", &PoolTimings::timer_lateness);
    instruments_.gauge(meter, "longest_running_task", "s", "Age of the oldest running task.",
                       from_snapshot(pool, longest_running_task));
  }

  static double longest_running_task(const PoolSnapshot& pool) {
    std::chrono::nanoseconds longest{};
    for (const WorkerSnapshot& worker : pool.workers) {
      if (worker.task) longest = std::max(longest, worker.task->running_for);
    }
    return std::chrono::duration<double>(longest).count();
  }

  detail::OtelInstruments instruments_;
};

}  // namespace crewpool

#include <crewpool/platform/restore_macros.hpp>
