#pragma once

// The crewpool::prometheus target.

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/flow/retry.hpp>
#include <crewpool/flow/stats.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/pool/thread_pool.hpp>
#include <crewpool/schedule/scheduler.hpp>

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <memory>
#include <string_view>
#include <vector>

namespace crewpool {

/// Gives prometheus-cpp the counts of pools and schedulers, and the histograms of pools that have
/// PoolOptions::metrics. It reads them at each scrape, and costs nothing in between.
///
/// Series are labelled `pool` or `scheduler` with the name. If another has that name already, the
/// label is `<name>#2`, and so on. Every call is thread-safe. What was added may be destroyed at
/// any time, during a scrape too, and its series then end.
class CREWPOOL_ADDON_API PrometheusCollector final : public prometheus::Collectable {
 public:
  PrometheusCollector();
  ~PrometheusCollector() override;

  /// Adding it again changes nothing. Throws std::logic_error if it was inherited through fork().
  void add(const ThreadPool& pool);
  /// The same for a scheduler. Also adds the pool that its jobs run on.
  void add(const Scheduler& scheduler);

  /// The same for a Semaphore, RateLimiter, Channel, LimitedExecutor or MapCounter, under a name of
  /// your choice.
  template <class Part>
    requires requires(const Part& part) { detail::FlowAccess::source(part); }
  void add(std::string_view name, const Part& part) {
    add_flow(name, detail::FlowAccess::source(part));
  }
  /// The same for the calls of retry() that have this counter. Throws std::invalid_argument for
  /// null.
  void add(std::string_view name, const std::shared_ptr<RetryCounter>& counter);

  /// Throws only std::bad_alloc.
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  void add_flow(std::string_view name, const std::shared_ptr<detail::FlowSource>& source);

  struct CREWPOOL_HIDDEN Sources;
  std::unique_ptr<Sources> sources_;
};

}  // namespace crewpool

#include <crewpool/platform/restore_macros.hpp>
