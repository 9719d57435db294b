#pragma once

#include <crewpool/schedule/scheduled_future.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <stop_token>

#include "pool/worker.hpp"
#include "schedule/cadence.hpp"
#include "task/task_access.hpp"

namespace crewpool::detail {

// Checks the options, and gives a random span of up to their jitter.
void check_job_options(const JobOptions& options);
Ticks draw_jitter(Duration most) noexcept;

// A repeating job. Each run claims the job like any other, and the claim is given back when the
// timer is armed again. So runs never overlap, each sees the writes of the one before, and a
// cancellation between runs frees the body at once.
class Series final : public Holding<void, NamedTimer> {
 public:
  // With no first slot, the series is over before it begins.
  static ScheduledFuture<void> start(Timetable& timetable, std::unique_ptr<Cadence> cadence,
                                     ClockKind clock, std::optional<Ticks> first, Task body,
                                     JobOptions options);

  bool repeats() const noexcept override { return true; }
  JobCounts counts() const noexcept override {
    return {runs_.read(), failures_.read(), misses_.read()};
  }

  // Under the timetable's lock. Gives back the claim; false if it has been cancelled.
  bool prepare_next_run() noexcept;

 private:
  Series(std::unique_ptr<Cadence> cadence, ClockKind clock, Task body, JobOptions options);

  void run(Ref<Timer> /*self*/) noexcept override { take_turn(/*runs=*/true); }
  void miss_run() noexcept override { take_turn(/*runs=*/false); }
  bool accept(Request request, Deadline time, bool busy) noexcept override;
  Context context() noexcept override { return TaskAccess::context(body_); }
  void perform() noexcept override;
  void drop_body() noexcept override;
  void request_stop() noexcept override { stop_.request_stop(); }

  void take_turn(bool runs) noexcept;
  Outcome play_turn(bool runs, JobCounts& turn);
  Outcome call_body(JobCounts& turn);
  void count(const JobCounts& turn) noexcept;
  void aim_at_slot() noexcept;
  Ticks time() const noexcept;

  const ClockKind slot_clock_;
  const MissedRuns missed_runs_;
  const bool stop_on_error_;
  const Duration jitter_;
  std::stop_source stop_;

  // The claim's holder's.
  Task body_;
  std::unique_ptr<Cadence> cadence_;
  Tally runs_;
  Tally failures_;
  Tally misses_;

  // The timetable's until the timer is dispatched, then the runner's.
  Ticks slot_{};
  Ticks jitter_drawn_{};
  bool extra_run_ = false;  // the coming run leaves slot_ as it is

  // The timetable's: what was asked for during a run.
  std::optional<Deadline> wanted_instead_;
  std::optional<Deadline> wanted_extra_;
};

}  // namespace crewpool::detail
