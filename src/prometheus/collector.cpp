#include <crewpool/prometheus.hpp>

#include <string>

#include "observe/readings.hpp"
#include "prometheus/families.hpp"
#include "prometheus/registry.hpp"
#include "schedule/timetable.hpp"
#include "task/require.hpp"

namespace crewpool {

struct PrometheusCollector::Sources {
  detail::Registry<detail::Pool> pools;
  detail::Registry<detail::Timetable> schedulers;
  detail::Registry<detail::FlowSource> flows;
  detail::Registry<RetryCounter> retries;
};

PrometheusCollector::PrometheusCollector() : sources_(std::make_unique<Sources>()) {}
PrometheusCollector::~PrometheusCollector() = default;

void PrometheusCollector::add(const ThreadPool& pool) {
  sources_->pools.add(pool.name(), detail::PoolAccess::pool(pool));
}

void PrometheusCollector::add(const Scheduler& scheduler) {
  const auto& timetable = detail::SchedulerAccess::timetable(scheduler);
  timetable->refuse_if_inherited();
  sources_->schedulers.add(timetable->name(), timetable);
  sources_->pools.add(timetable->pool().name(), timetable->pool().shared_from_this());
}

void PrometheusCollector::add(std::string_view name, const std::shared_ptr<RetryCounter>& counter) {
  if (!counter) detail::throw_invalid("counter", "null", "it must point to a RetryCounter");
  sources_->retries.add(name, counter);
}

void PrometheusCollector::add_flow(std::string_view name,
                                   const std::shared_ptr<detail::FlowSource>& source) {
  sources_->flows.add(name, source);
}

std::vector<prometheus::MetricFamily> PrometheusCollector::Collect() const {
  detail::Families families;
  for (const auto& [label, pool] : sources_->pools.members()) {
    families.add(label, detail::snapshot_of(*pool));
    if (auto* monitor = pool->monitor()) families.add(label, detail::timings_of(*monitor));
  }
  for (const auto& [label, timetable] : sources_->schedulers.members()) {
    families.add(label, timetable->stats());
  }
  for (const auto& [label, flow] : sources_->flows.members()) families.add(label, flow->stats());
  for (const auto& [label, retry] : sources_->retries.members())
    families.add(label, retry->stats());
  return std::move(families).take();
}

}  // namespace crewpool
