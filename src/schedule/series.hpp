#pragma once

#include <crewpool/future/detail/input.hpp>
#include <crewpool/future/detail/pending.hpp>
#include <crewpool/schedule/scheduled_future.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <stop_token>

#include "platform/sanitizer.hpp"
#include "pool/counter.hpp"
#include "schedule/cadence.hpp"
#include "schedule/jitter.hpp"
#include "task/task_access.hpp"

namespace crewpool::detail {

void check_job_options(const JobOptions& options);

// A repeating job. Each run starts its future like that of any other job, and arming the timer
// again suspends it. So runs never overlap, each sees the writes of the one before, and a
// cancellation between runs frees the body at once. A run that returns a future lasts until that
// settles.
class Series final : public Holding<void, NamedTimer>, Listener {
 public:
  // With no first slot, the series is over before it begins.
  static ScheduledFuture<void> start(Timetable& timetable, std::unique_ptr<Cadence> cadence,
                                     ClockKind clock, std::optional<Ticks> first, Task body,
                                     JobOptions options);

  Purpose purpose() const noexcept override { return Purpose::series; }
  JobCounts counts() const noexcept override {
    return {runs_.read(), failures_.read(), misses_.read()};
  }

  // Under the timetable's lock. Suspends it; false if it has been cancelled.
  bool prepare_next_run() noexcept;

 private:
  Series(std::unique_ptr<Cadence> cadence, ClockKind clock, Task body, JobOptions options);

  void run(Ref<Timer> /*self*/) noexcept override { fire(/*runs=*/true); }
  void miss_run() noexcept override { fire(/*runs=*/false); }
  bool accept(Request request, Deadline time, bool busy) noexcept override;
  Context context() noexcept override { return TaskAccess::context(body_); }
  void perform(CurrentTask& task) noexcept override;
  void drop_body() noexcept override;
  void request_stop() noexcept override { request_stop_visibly(stop_); }

  void list_inputs(Inputs& inputs) override { run_.list(*this, inputs); }
  Ref<FutureState> input_to_cancel() noexcept override { return run_.get_if_cancellable(); }
  std::optional<WallInstant> scheduled_for() const noexcept override;
  void notify() noexcept override;

  void fire(bool runs) noexcept;
  bool catch_up_with_clock();
  void call_body(CurrentTask& task) noexcept;
  Result result_of_run(FutureState& run) noexcept;
  void end_run(Result result) noexcept;
  Result plan_next_slot() noexcept;
  void end_firing(Result result) noexcept;
  JobCounts publish_counts() noexcept;
  void aim_at_slot() noexcept;
  Ticks time() const noexcept;

  const ClockKind slot_clock_;
  const MissedRuns missed_runs_;
  const bool stop_on_error_;
  const Duration jitter_;
  bool is_async_ = false;
  std::stop_source stop_;

  // These belong to the thread that has started the job.
  Task body_;
  std::unique_ptr<Cadence> cadence_;
  JobCounts unpublished_{};  // not yet in the three counters below
  bool was_handed_back_ = false;
  struct RequestStop {
    void operator()() const noexcept {
      std::stop_source copy = *source;  // a callback may end the series
      request_stop_visibly(copy);
    }
    std::stop_source* source;
  };
  std::optional<std::stop_callback<RequestStop>> pool_stops_;  // during a run
  Input run_;                                                  // the future that the body returned
  Pending async_run_;
  Pending on_pool_;
  Counter runs_;
  Counter failures_;
  Counter misses_;

  // The timetable's until the timer is dispatched, then the runner's.
  Ticks slot_{};
  Ticks jitter_drawn_{};
  bool extra_run_ = false;  // the coming run leaves slot_ as it is

  // The timetable's: what was asked for during a run.
  std::optional<Deadline> wanted_instead_;
  std::optional<Deadline> wanted_extra_;
};

}  // namespace crewpool::detail
