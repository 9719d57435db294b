// A watchdog is one repeating job on a scheduler of its own, so the pool that it watches cannot
// hold it up, and knows nothing of it.

#include <crewpool/observe/watchdog.hpp>
#include <crewpool/task/errors.hpp>

#include <cstdio>

#include "observe/core_thread.hpp"
#include "observe/readings.hpp"
#include "schedule/clock.hpp"
#include "task/require.hpp"

namespace crewpool {
namespace {

void print_alert(const Alert& alert) {
  std::fputs(("crewpool: " + alert.message + "\n").c_str(), stderr);
}

// It shares nothing with the Watchdog, which `on_alert` may destroy.
struct CheckJob {
  void operator()() {
    const auto pool = detail::ProbeAccess::pool(probe);
    if (!pool) throw Cancelled("crewpool: the watched pool is gone");  // which ends the job
    const SteadyTime time(clock.read(detail::ClockKind::steady));
    for (const Alert& alert : rules.check(detail::snapshot_of(*pool), time)) {
      if (stop.stop_requested()) return;
      try {
        on_alert(alert);
      } catch (...) {
        pool->errors()->report(detail::caught());
      }
    }
  }

  Probe probe;
  WatchdogRules rules;
  detail::Clock clock;
  std::stop_token stop;
  std::function<void(const Alert&)> on_alert;
};

}  // namespace

Watchdog::Watchdog(const Probe& pool, WatchdogOptions options)
    : scheduler_(SchedulerOptions{.clock = options.clock, .name = "watchdog"}) {
  WatchdogRules rules(options);
  detail::require_positive("check_every", options.check_every);
  const auto watched = detail::ProbeAccess::pool(pool);
  if (watched && watched->monitor() == nullptr &&
      options.long_task.value_or(Duration::never()) != Duration::never()) {
    detail::throw_invalid("long_task", detail::to_text(*options.long_task),
                          "the pool was made without PoolOptions::metrics");
  }
  detail::prestart_core_thread(scheduler_);
  scheduler_.schedule_with_fixed_delay(
      options.check_every, options.check_every,
      CheckJob{pool, std::move(rules), detail::Clock(options.clock), stop_.get_token(),
               options.on_alert ? std::move(options.on_alert) : print_alert});
}

Watchdog::~Watchdog() { stop_.request_stop(); }

}  // namespace crewpool
