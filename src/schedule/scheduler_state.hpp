#pragma once

// A scheduler's run state, and the rules for which jobs outlive a shutdown. The timekeeper makes
// the last two steps.
//
//   running  -> shutdown    shutdown() or close()
//   running  -> stop        shutdown_now(), which may also follow shutdown
//   shutdown -> tidying     no job is left, and no coroutine that it woke is running
//   stop     -> tidying     the same
//   tidying  -> terminated  the thread that watches the wall clock, and its own pool, have ended

#include <crewpool/pool/stats.hpp>
#include <crewpool/schedule/options.hpp>
#include <crewpool/schedule/time.hpp>

#include <algorithm>
#include <optional>

#include "platform/assert.hpp"

namespace crewpool::detail {

struct ShutdownGroup;

// Not thread-safe.
class SchedulerState {
 public:
  explicit SchedulerState(const SchedulerOptions& options) noexcept
      : keeps_delayed_(options.run_delayed_after_shutdown),
        keeps_periodic_(options.run_periodic_after_shutdown) {}

  RunState get() const noexcept { return state_; }
  bool is_running() const noexcept { return state_ == RunState::running; }
  // The state cannot say: it goes past `stop` after any kind of shutdown.
  bool was_stopped() const noexcept { return was_stopped_; }

  // It never goes back.
  void advance_to(RunState state) noexcept {
    CREWPOOL_ASSERT(state != RunState::tidying || !is_running());
    CREWPOOL_ASSERT(state != RunState::terminated || state_ == RunState::tidying);
    state_ = std::max(state_, state);
    was_stopped_ = was_stopped_ || state == RunState::stop;
  }

  void keep_after_shutdown(std::optional<bool> delayed, std::optional<bool> periodic) noexcept {
    keeps_delayed_ = delayed.value_or(keeps_delayed_);
    keeps_periodic_ = periodic.value_or(keeps_periodic_);
  }
  bool keeps_delayed() const noexcept { return keeps_delayed_; }
  bool keeps_periodic() const noexcept { return keeps_periodic_; }
  // Whether a series may have another run.
  bool repeats() const noexcept {
    return is_running() || (state_ == RunState::shutdown && keeps_periodic_);
  }

  // For shutdown_within(). In a group the scheduler does not end, and admits the work of the other
  // members if it is due by `cutoff`. Null leaves the group.
  void set_group(const ShutdownGroup* group, Instant cutoff) noexcept {
    group_ = group;
    cutoff_ = cutoff;
    keeps_periodic_ = false;
  }
  const ShutdownGroup* group() const noexcept { return group_; }
  Instant cutoff() const noexcept { return cutoff_; }

  void abandon() noexcept { is_abandoned_ = true; }
  bool is_abandoned() const noexcept { return is_abandoned_; }  // so close() does not wait

 private:
  RunState state_ = RunState::running;
  bool keeps_delayed_;
  bool keeps_periodic_;
  bool was_stopped_ = false;
  bool is_abandoned_ = false;
  const ShutdownGroup* group_ = nullptr;
  Instant cutoff_ = never;
};

}  // namespace crewpool::detail
