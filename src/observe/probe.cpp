#include <crewpool/observe/probe.hpp>

#include <algorithm>
#include <vector>

#include "observe/readings.hpp"
#include "schedule/timetable.hpp"

namespace crewpool {
namespace detail {
namespace {

WorkerSnapshot worker_snapshot(WorkerMonitor& worker) {
  const auto [since, name, nested_name] = worker.activity();
  if (since == never) return {.number = worker.number()};
  return {.number = worker.number(),
          .task = RunningTask{.name = std::string(name.view()),
                              .started = since,
                              .running_for = std::max(now(), since) - since,
                              .nested_name = std::string(nested_name.view())}};
}

std::vector<WorkerSnapshot> workers_of(Monitor& monitor) {
  std::vector<WorkerSnapshot> all;
  monitor.for_each_worker([&](WorkerMonitor& worker) { all.push_back(worker_snapshot(worker)); });
  std::ranges::sort(all, {}, &WorkerSnapshot::number);
  return all;
}

}  // namespace

PoolTimings timings_of(Monitor& monitor) {
  PoolTimings total;
  monitor.for_each_timings([&](const LiveTimings& part) {
    total.waits_timed += part.waits_timed.read();
    HistogramAccess::add(total.queue_wait, part.queue_wait);
    HistogramAccess::add(total.run_time, part.run_time);
    HistogramAccess::add(total.timer_lateness, part.timer_lateness);
  });
  return total;
}

PoolSnapshot snapshot_of(Pool& pool) {
  Monitor* monitor = pool.monitor();
  return {.name = pool.name(),
          .state = pool.state(),
          .paused = pool.paused(),
          .has_metrics = monitor != nullptr,
          .limits = pool.limits(),
          .stats = pool.stats(),
          .workers = monitor != nullptr ? workers_of(*monitor) : std::vector<WorkerSnapshot>()};
}

}  // namespace detail

Probe::Probe(const ThreadPool& pool) : pool_(detail::PoolAccess::pool(pool)) {}

Probe::Probe(const Scheduler& scheduler) {
  const detail::Timetable& timetable = *detail::SchedulerAccess::timetable(scheduler);
  timetable.refuse_if_inherited();
  pool_ = timetable.pool().weak_from_this();
}

std::optional<PoolSnapshot> Probe::snapshot() const {
  const auto pool = detail::ProbeAccess::pool(*this);
  if (!pool) return std::nullopt;
  return detail::snapshot_of(*pool);
}

std::optional<PoolTimings> Probe::timings() const {
  const auto pool = detail::ProbeAccess::pool(*this);
  if (!pool || pool->monitor() == nullptr) return std::nullopt;
  pool->stats();  // gives a worker that has just settled a future its moment to count the task
  return detail::timings_of(*pool->monitor());
}

}  // namespace crewpool
