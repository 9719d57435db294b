#pragma once

#include <crewpool/flow/retry.hpp>
#include <crewpool/flow/stats.hpp>
#include <crewpool/observe/probe.hpp>

#include <prometheus/metric_family.h>

#include <string>
#include <vector>

namespace crewpool::detail {

// The metrics of one scrape: their names, their help, and how a snapshot becomes their series.
class Families {
 public:
  void add(const std::string& label, const PoolSnapshot& pool);
  void add(const std::string& label, const PoolTimings& timings);
  void add(const std::string& label, const SchedulerStats& scheduler);
  void add(const std::string& label, const FlowStats& flow);
  void add(const std::string& label, const RetryStats& retry);

  std::vector<prometheus::MetricFamily> take() && { return std::move(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace crewpool::detail
