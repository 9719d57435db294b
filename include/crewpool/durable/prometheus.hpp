// Metrics of durable jobs. Link crewpool::prometheus beside the store's target.
#pragma once

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/durable/jobs.hpp>

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace crewpool::durable {

/// Gives prometheus-cpp the counts of a Jobs, and of its store by name. Each scrape calls
/// Store::counts(). Thread-safe.
class JobsCollector final : public prometheus::Collectable {
 public:
  /// `jobs` must outlive it.
  explicit JobsCollector(const Jobs& jobs) : jobs_(jobs) {}

  /// If the database fails, `crewpool_jobs_store_up` is 0 and the store's series are left out.
  std::vector<prometheus::MetricFamily> Collect() const override {
    Families all;
    const JobsStats stats = jobs_.stats();
    add(all, "uncommitted", "Enqueued jobs that wait to be committed.", stats.uncommitted);
    add(all, "prefetched", "Jobs claimed here that have not started.", stats.prefetched);
    add(all, "running", "Handlers in progress here.", stats.running);
    add(all, "enqueued_total", "Jobs inserted from here.", stats.enqueued);
    add(all, "succeeded_total", "Runs that succeeded here.", stats.succeeded);
    add(all, "failed_total", "Runs that failed here.", stats.failed);
    add(all, "leases_lost_total", "Claims that ran out or were taken over.", stats.leases_lost);
    add(all, "store_errors_total", "Requests to the database that failed.", stats.store_errors);
    bool up = true;
    try {
      for (const NameCounts& counts : jobs_.store().counts()) add_name(all, counts);
    } catch (const StoreError&) {
      up = false;
    }
    add(all, "store_up", "Whether the database answered this scrape.", up);
    return all;
  }

 private:
  using Families = std::vector<prometheus::MetricFamily>;
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  static void add_name(Families& all, const NameCounts& counts) {
    for (const auto& [state, count] : {std::pair(JobState::scheduled, counts.scheduled),
                                       {JobState::due, counts.due},
                                       {JobState::running, counts.running},
                                       {JobState::dead, counts.dead}}) {
      add(all, "stored", "Jobs in the store.", count,
          {{"name", counts.name}, {"state", std::string(to_string(state))}});
    }
    add(all, "oldest_due_age_seconds", "How long the oldest due job has waited.",
        std::chrono::duration<double>(counts.oldest_due).count(), {{"name", counts.name}});
    add(all, "paused", "Whether the name is paused.", counts.paused, {{"name", counts.name}});
  }

  static void add(Families& all, const std::string& suffix, const char* help, auto value,
                  const Labels& labels = {}) {
    using enum prometheus::MetricType;
    const std::string name = "crewpool_jobs_" + suffix;
    auto family = std::ranges::find(all, name, &prometheus::MetricFamily::name);
    if (family == all.end()) {
      family = all.insert(family, {name, help, name.ends_with("_total") ? Counter : Gauge, {}});
    }
    prometheus::ClientMetric& metric = family->metric.emplace_back();
    metric.label = labels;
    (family->type == Counter ? metric.counter.value : metric.gauge.value) =
        static_cast<double>(value);
  }

  const Jobs& jobs_;
};

}  // namespace crewpool::durable

#include <crewpool/platform/restore_macros.hpp>
