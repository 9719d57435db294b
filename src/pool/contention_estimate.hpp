#pragma once

#include <crewpool/platform/duration.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

namespace crewpool::detail {

// One worker's estimate of whether the pool would go faster without it.
//
// Short tasks seem slow while two workers fight over the queue's cache lines, so the only way to
// know is to stand by for a few microseconds and compare. That wastes them if tasks are long, so it
// is tried the more rarely the less it pays.
class ContentionEstimate {
 public:
  using Span = std::chrono::nanoseconds;
  struct Reading {
    Instant time;
    std::int64_t taken;  // by all workers
  };

  // Tasks this short are better left to one worker on any machine.
  static constexpr Span tiny_task{100};

  // Asked after each lost race.
  bool wants_trial() noexcept { return ++races_lost_ > races_between_trials_; }

  // The time a task that the others must beat without this worker.
  Span pace_to_beat(Reading now) noexcept {
    const std::int64_t tasks = now.taken - joined_.taken;
    if (joined_.time != never && std::cmp_greater_equal(tasks, fair_sample)) {
      pace_ = std::clamp((now.time - joined_.time) * 3 / (4 * tasks), tiny_task, short_task);
    }
    return pace_;
  }

  enum class Trial { failed, paid, outdated };
  void rejoin(Reading now, Trial trial) noexcept {
    constexpr unsigned rarest = 256;
    joined_ = now;
    races_lost_ = 0;
    if (trial == Trial::failed) {
      races_between_trials_ = std::min(2 * races_between_trials_ + 1, rarest);
    } else {
      races_between_trials_ = trial == Trial::paid ? 0 : fair_sample;
    }
  }

  // Time without work says nothing of the pace.
  void ran_out_of_work() noexcept {
    joined_.time = never;
    pace_ = tiny_task;
  }

 private:
  static constexpr Span short_task{400};
  static constexpr unsigned fair_sample = 32;

  Reading joined_{never, 0};
  Span pace_ = tiny_task;
  unsigned races_lost_ = 0;
  unsigned races_between_trials_ = 4;
};

}  // namespace crewpool::detail
