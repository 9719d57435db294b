#include "schedule/series.hpp"

#include <random>
#include <string>
#include <utility>

#include "platform/os.hpp"
#include "schedule/timetable.hpp"
#include "task/require.hpp"

namespace crewpool::detail {
namespace {

unsigned any_seed() noexcept try {
  return std::random_device()();
} catch (const std::exception&) {  // it may need a file descriptor
  return static_cast<unsigned>(now().time_since_epoch().count());
}

}  // namespace

void check_job_options(const JobOptions& options) {
  if (options.jitter < Duration::zero()) {
    throw_invalid("jitter", to_text(options.jitter), "it cannot be negative");
  }
  if (options.missed_runs < MissedRuns::run_once || options.missed_runs > MissedRuns::catch_up) {
    throw_invalid("missed_runs", std::to_string(static_cast<int>(options.missed_runs)),
                  "that is no MissedRuns");
  }
}

Ticks draw_jitter(Duration most) noexcept {
  if (most == Duration::zero()) return Ticks::zero();
  // Jitter exists to keep processes apart, so the seed must differ between them, also after a fork.
  static thread_local std::minstd_rand random;
  static constinit thread_local int seeded_in = -1;
  if (std::exchange(seeded_in, os::fork_generation) != os::fork_generation) random.seed(any_seed());
  return Ticks(std::uniform_int_distribution<Ticks::rep>(0, most.nanoseconds().count())(random));
}

ScheduledFuture<void> Series::start(Timetable& timetable, std::unique_ptr<Cadence> cadence,
                                    ClockKind clock, std::optional<Ticks> first, Task body,
                                    JobOptions options) {
  require_body(body);
  check_job_options(options);
  body = timetable.dressed(std::move(body), {options.name, /*repeats=*/true});
  Ref<Series> series(new Series(std::move(cadence), clock, std::move(body), std::move(options)));
  ScheduledFuture<void> future(*series);
  series->slot_ = first.value_or(Ticks::max());
  series->aim_at_slot();
  timetable.add(*series, {Deadline(clock, series->due)}, /*waits=*/first.has_value());
  Series* added = series.detach();
  if (!first) {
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

void Series::take_turn(bool runs) noexcept {
  JobCounts turn{};
  if (!claim()) return timetable().let_go(*this, turn);  // cancelled on its way here

  Outcome outcome = Outcome::pending;
  {
    const RunningBody body(this);
    try {
      outcome = play_turn(runs, turn);
    } catch (...) {
      outcome = store_error(caught());  // from the trigger
      report_failure();
    }
  }
  count(turn);
  if (runs) note_ending(turn.failures > 0 ? Outcome::failed : Outcome::value);

  if (outcome == Outcome::pending && timetable().rearm(*this, turn)) return;
  drop_claimed_body();
  if (outcome == Outcome::pending) cancel();  // by shutdown, unless someone was first
  retain();
  finish(outcome);
  timetable().let_go(*this, turn);
}

// Runs the body if this turn calls for it, and finds the next slot. Pending means that there is
// one.
Outcome Series::play_turn(bool runs, JobCounts& turn) {
  if (!extra_run_ && missed_runs_ != MissedRuns::catch_up) {
    const Ticks start = minus(time(), jitter_drawn_);
    const Cadence::Step latest = cadence_->latest(slot_, start);
    slot_ = *latest.slot;
    turn.misses += latest.missed;
    if (missed_runs_ == MissedRuns::skip && latest.missed > 0 && slot_ < start) runs = false;
  }
  if (!runs) {
    ++turn.misses;
  } else if (const Outcome outcome = call_body(turn); outcome != Outcome::pending) {
    return outcome;
  }
  if (extra_run_) return Outcome::pending;

  const Cadence::Step next = cadence_->following(slot_, time(), missed_runs_);
  turn.misses += next.missed;
  slot_ = next.slot.value_or(slot_);
  return next.slot ? Outcome::pending : Outcome::value;
}

Outcome Series::call_body(JobCounts& turn) {
  ++turn.runs;
  const std::stop_callback pool_stops(ambient_stop_token(), [this] { request_stop(); });
  Host with_own_token{stop_.get_token(), timetable().pool().errors()};
  const Override as_host(this_thread.host, &with_own_token);
  try {
    body_();
  } catch (const Cancelled&) {
    return Outcome::cancelled;
  } catch (...) {
    ++turn.failures;
    if (!stop_on_error_) {
      with_own_token.errors->report(caught());
      return Outcome::pending;
    }
    store_error(caught());
    report_failure();
    return Outcome::failed;
  }
  return Outcome::pending;
}

void Series::count(const JobCounts& turn) noexcept {
  runs_.add(turn.runs);
  failures_.add(turn.failures);
  misses_.add(turn.misses);
}

bool Series::prepare_next_run() noexcept {
  if (!give_back_claim()) return false;
  aim_at_slot();
  if (const auto time = std::exchange(wanted_instead_, {})) accept(Request::instead, *time, false);
  if (const auto time = std::exchange(wanted_extra_, {})) accept(Request::extra, *time, false);
  return true;
}

bool Series::accept(Request request, Deadline time, bool busy) noexcept {
  const Clock& clocks = timetable().clock();
  if (busy) {
    (request == Request::extra ? wanted_extra_ : wanted_instead_) = time;
    return true;
  }
  extra_run_ = request == Request::extra;
  if (!extra_run_) {
    slot_ = time.clock == slot_clock_
                ? time.ticks
                : plus(this->time(), minus(time.ticks, clocks.read(time.clock)));
    jitter_drawn_ = Ticks::zero();
  }
  set_due(extra_run_ ? time : Deadline(slot_clock_, slot_));
  return true;
}

// For a series that shutdown_now() handed back: one last run.
void Series::perform() noexcept {
  JobCounts turn{};
  const Outcome outcome = call_body(turn);
  count(turn);
  drop_body();
  finish_run(outcome == Outcome::pending ? Outcome::cancelled : outcome);
}

void Series::drop_body() noexcept {
  body_ = Task();
  cadence_.reset();
}

}  // namespace crewpool::detail
