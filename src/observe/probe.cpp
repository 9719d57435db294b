#include <crewpool/observe/probe.hpp>

#include "observe/monitor.hpp"
#include "schedule/timetable.hpp"

namespace crewpool {

PoolSnapshot detail::snapshot_of(Pool& pool) {
  Monitor* monitor = Monitor::of(pool);
  return {.name = pool.name(),
          .state = pool.state(),
          .paused = pool.paused(),
          .has_metrics = monitor != nullptr,
          .limits = pool.limits(),
          .stats = pool.stats(),
          .workers = monitor != nullptr ? monitor->workers() : std::vector<WorkerSnapshot>()};
}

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
  if (!pool || pool->observer() == nullptr) return std::nullopt;
  pool->stats();  // gives a worker that has just settled a future its moment to count the task
  return detail::Monitor::of(*pool)->timings();
}

}  // namespace crewpool
