#include "schedule/series.hpp"

#include <string>
#include <utility>

#include "platform/os.hpp"
#include "schedule/timetable.hpp"
#include "task/make_error.hpp"
#include "task/require.hpp"

namespace crewpool::detail {

void check_job_options(const JobOptions& options) {
  if (options.jitter < Duration::zero()) {
    throw_invalid("jitter", to_text(options.jitter), "it cannot be negative");
  }
  if (options.missed_runs < MissedRuns::run_once || options.missed_runs > MissedRuns::catch_up) {
    throw_invalid("missed_runs", std::to_string(static_cast<int>(options.missed_runs)),
                  "that is no MissedRuns");
  }
}

ScheduledFuture<void> Series::start(Timetable& timetable, std::unique_ptr<Cadence> cadence,
                                    ClockKind clock, std::optional<Ticks> first, Task body,
                                    JobOptions options) {
  require_body(body);
  check_job_options(options);
  const TaskOps& kind = *TaskAccess::ops(body);
  body = timetable.decorated(std::move(body), {options.name, /*repeats=*/true});
  Ref<Series> series(new Series(std::move(cadence), clock, std::move(body), std::move(options)));
  ScheduledFuture<void> future(*series);
  series->is_async_ = kind.is_async;
  if (kind.takes_token) series->leave_stopping_to_body();
  series->slot_ = first.value_or(Ticks::max());
  series->aim_at_slot();
  timetable.add(*series, {Deadline(clock, series->due)}, /*waits=*/first.has_value());
  Series* added = series.detach();
  if (!first) {
    added->FutureState::start();
    added->drop_body();
    added->finish(Outcome::value);
  }
  return future;
}

Series::Series(std::unique_ptr<Cadence> cadence, ClockKind clock, Task body, JobOptions options)
    : Holding(std::move(options.name)),
      slot_clock_(clock),
      missed_runs_(options.missed_runs),
      stop_on_error_(options.stop_on_error),
      jitter_(options.jitter),
      body_(std::move(body)),
      cadence_(std::move(cadence)) {}

Ticks Series::time() const noexcept { return timetable().clock().read(slot_clock_); }

void Series::aim_at_slot() noexcept {
  extra_run_ = false;
  jitter_drawn_ = draw_jitter(jitter_);
  set_due({slot_clock_, plus(slot_, jitter_drawn_)});
}

std::optional<WallInstant> Series::scheduled_for() const noexcept {
  if (extra_run_) return Timer::scheduled_for();
  return WallInstant(timetable().clock().convert({slot_clock_, slot_}, ClockKind::wall));
}

// Handles one due time: runs the body, or counts a miss. Either way it leads to end_firing().
void Series::fire(bool runs) noexcept {
  if (!FutureState::start()) return timetable().retire(*this, {});  // cancelled on its way here
  TaskScope task(this);
  try {
    runs = catch_up_with_clock() && runs;
  } catch (...) {
    return end_firing(result_of_throw());  // from the trigger
  }
  if (runs) return call_body(task);
  ++unpublished_.misses;
  end_firing(plan_next_slot());
}

// For a series that shutdown_now() handed back: one last run.
void Series::perform(CurrentTask& task) noexcept {
  was_handed_back_ = true;
  call_body(task);
}

// Moves to the latest slot that has come. False if the policy skips that one too.
bool Series::catch_up_with_clock() {
  if (extra_run_ || missed_runs_ == MissedRuns::catch_up) return true;
  const Ticks start = minus(time(), jitter_drawn_);
  const Cadence::Step latest = cadence_->latest(slot_, start);
  slot_ = *latest.slot;
  unpublished_.misses += latest.missed;
  return missed_runs_ != MissedRuns::skip || latest.missed == 0 || slot_ >= start;
}

// Leads to end_run(), now or once the future that the body returned has settled.
void Series::call_body(CurrentTask& task) noexcept {
  ++unpublished_.runs;
  pool_stops_.emplace(ambient_stop_token(), RequestStop{&stop_});
  Ref<FutureState> run;
  Result result = Outcome::value;
  task.async_result = is_async_ ? &run : nullptr;
  task.cancellable = true;
  {
    Runner with_own_token{stop_.get_token(), timetable().pool_client().errors()};
    const Override as_runner(this_thread.runner, &with_own_token);
    try {
      body_();
    } catch (...) {
      result = result_of_throw();
    }
  }
  const Input::Mode mode = run && task.can_cancel(*run) ? Input::cancellable : Input::shielded;
  task.async_result = nullptr;
  task.cancellable = false;
  if (!was_handed_back_) note_ending(*this, result.outcome());
  if (!run) return end_run(std::move(result));

  // Only a decorator can have thrown, and the run goes on without it.
  result = {};
  if (run->is_coroutine() && word().has(StateWord::stops_itself)) run->leave_stopping_to_body();
  FutureState& future = *run;
  run_.await(*this, std::move(run), mode);
  async_run_ = Pending(&timetable().async_work().runs(), *this);
  on_pool_ = Pending(timetable().pool_client().executor().pending(), *this);
  if (!was_handed_back_) timetable().deactivate(*this, publish_counts());
  future.listen(*this, Role::until_settled);
}

void Series::notify() noexcept {
  FutureState& run = *run_.peek();
  // A future that has been stopped may have a body that is still running. If that is other work,
  // this run is over.
  if ((settled() || run.is_coroutine()) && run.try_listen(*this, Role::until_finished)) return;
  const Pending until_it_is_armed = std::move(async_run_);
  const Pending likewise = std::move(on_pool_);
  const TaskScope ending(this);
  if (!was_handed_back_) timetable().reactivate(*this);
  const AsyncWork::Scope scope(timetable().async_work());
  Result result = result_of_run(run);
  run_.take();
  end_run(std::move(result));
}

// A coroutine ends as cancelled only by its own choice. Any other future may have been cancelled by
// someone who knows nothing of the series.
Result Series::result_of_run(FutureState& run) noexcept {
  if (run.outcome() == Outcome::value) return Outcome::value;
  Result result = run.take_result();
  if (result.outcome() == Outcome::cancelled && !run.is_coroutine() &&
      !timetable().is_shut_down()) {
    result =
        Result::of(make_error<UnaskedCancellation>("crewpool: the future of a run was cancelled"));
  }
  result.pass_to_step(timetable().pool_client().errors());
  if (stop_.stop_requested()) result.dismiss();
  return result;
}

void Series::end_run(Result result) noexcept {
  pool_stops_.reset();
  const bool failed = result.outcome() == Outcome::failed;
  if (failed && !stop_.stop_requested()) ++unpublished_.failures;
  const bool goes_on = failed ? !stop_on_error_ : result.outcome() == Outcome::value;
  if (!goes_on) return end_firing(std::move(result));
  result = {};
  end_firing(was_handed_back_ ? Outcome::cancelled : plan_next_slot());
}

// The result is pending if there is a next slot, and otherwise says how the series ends.
Result Series::plan_next_slot() noexcept try {
  if (extra_run_) return {};
  const Cadence::Step next = cadence_->following(slot_, time(), missed_runs_);
  unpublished_.misses += next.missed;
  slot_ = next.slot.value_or(slot_);
  return next.slot ? Result() : Outcome::value;
} catch (...) {
  return result_of_throw();  // from the trigger
}

// With a pending result the series goes on, unless it has been cancelled or shut down.
void Series::end_firing(Result result) noexcept {
  const JobCounts counted = publish_counts();
  const bool goes_on = result.outcome() == Outcome::pending;
  if (goes_on && timetable().rearm(*this, counted)) return;
  result.report_now();  // its handle may never be read
  drop_body();
  if (was_handed_back_) {
    finish(std::move(result));
    return;
  }
  if (goes_on) cancel();  // by shutdown, unless someone was first
  retain();
  finish(std::move(result));
  timetable().retire(*this, counted);
}

JobCounts Series::publish_counts() noexcept {
  runs_.add(unpublished_.runs);
  failures_.add(unpublished_.failures);
  misses_.add(unpublished_.misses);
  return std::exchange(unpublished_, {});
}

bool Series::prepare_next_run() noexcept {
  if (!suspend()) return false;
  aim_at_slot();
  if (const auto time = std::exchange(wanted_instead_, {})) accept(Request::instead, *time, false);
  if (const auto time = std::exchange(wanted_extra_, {})) accept(Request::extra, *time, false);
  return true;
}

bool Series::accept(Request request, Deadline time, bool busy) noexcept {
  if (busy) {
    (request == Request::extra ? wanted_extra_ : wanted_instead_) = time;
    return true;
  }
  extra_run_ = request == Request::extra;
  if (!extra_run_) {
    slot_ = timetable().clock().convert(time, slot_clock_);
    jitter_drawn_ = Ticks::zero();
  }
  set_due(extra_run_ ? time : Deadline(slot_clock_, slot_));
  return true;
}

void Series::drop_body() noexcept {
  body_ = Task();
  cadence_.reset();
}

}  // namespace crewpool::detail
