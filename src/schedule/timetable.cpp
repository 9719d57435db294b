// Adding, moving and withdrawing timers.

#include "schedule/timetable.hpp"

#include "schedule/due_run.hpp"
#include "schedule/series.hpp"
#include "task/require.hpp"

namespace crewpool::detail {
namespace {

std::unique_ptr<ThreadPool> elastic_pool(const SchedulerOptions& options) {
  return std::make_unique<ThreadPool>(PoolOptions{.name = options.name,
                                                  .core_threads = 0,
                                                  .max_threads = 256,
                                                  .growth = Growth::threads_first,
                                                  .on_error = options.on_error,
                                                  .metrics = options.metrics});
}

}  // namespace

std::shared_ptr<Timetable> Timetable::create(ThreadPool* pool, SchedulerOptions options) {
  if (pool != nullptr && options.on_error) {
    throw_invalid("on_error", "set", "errors go to the on_error of the pool that you passed");
  }
  if (pool != nullptr && options.metrics && PoolAccess::pool(*pool)->monitor() == nullptr) {
    throw_invalid("metrics", "true",
                  "the pool that you passed was made without PoolOptions::metrics");
  }
  auto timetable = make(pool, std::move(options));
  timetable->clock_.follow(timetable);
  const Lock lock(timetable->mutex_);
  timetable->start_alarm(ClockKind::steady);
  return timetable;
}

Timetable::Timetable(ThreadPool* pool, SchedulerOptions options)
    : options_(std::move(options)),
      clock_(options_.clock),
      own_pool_(pool == nullptr ? elastic_pool(options_) : nullptr),
      pool_(PoolAccess::pool(pool != nullptr ? *pool : *own_pool_)),
      has_own_pool_(pool == nullptr),
      keeps_delayed_(options_.run_delayed_after_shutdown),
      keeps_periodic_(options_.run_periodic_after_shutdown) {}

void Timetable::refuse_if_inherited() const {
  if (inherited()) throw_inherited("scheduler", name());
}

[[gnu::noinline]] Task Timetable::dressed(Task body, const JobInfo& job) {
  if (options_.decorator) {
    body = options_.decorator(std::move(body), job);
    require_decorated(body);
  }
  pool_->dress(body);
  return body;
}

void Timetable::add_once(Timer& timer, const TimerPlan& plan) try {
  if (options_.decorator || pool_->needs_dressing({})) [[unlikely]] {
    timer.wrap(dressed(timer.contents(), {timer.name(), /*repeats=*/false}));
  }
  add(timer, plan);
} catch (...) {
  JobRef(timer, JobRef::Role::loose).abandon(Outcome::cancelled);
  throw;
}

void Timetable::add_adopted(Timer& timer, const TimerPlan& plan) try {
  add(timer, plan);
} catch (...) {
  JobRef(timer, JobRef::Role::loose).abandon(Outcome::cancelled);
  throw;
}

void Timetable::add(Timer& timer, const TimerPlan& plan, bool waits) {
  refuse_if_inherited();
  if (!inboxes_.try_add(timer, plan, *this)) add_under_lock(timer, plan, waits);
}

[[gnu::noinline]] void Timetable::add_under_lock(Timer& timer, const TimerPlan& plan, bool waits) {
  Lock lock(mutex_);
  const bool is_draining = state_ != RunState::running;
  if (is_draining && !admits_from_group()) [[unlikely]] {
    throw Rejected("crewpool: scheduler " + in_quotes(name()) + " is shut down");
  }
  if (waits && plan.time.clock == ClockKind::wall) start_alarm(ClockKind::wall);
  timer.timetable_ = this;
  ++timers_added_;
  if (!waits) return;
  timer.set_due(plan.time);
  sort(timer);
  lease_inboxes(plan);
  if (is_draining && !timer.is_timeout() && !is_due_in_budget(timer)) [[unlikely]] {
    lock.unlock();
    timer.cancel();
  }
}

void Timetable::lease_inboxes(const TimerPlan& plan) noexcept {
  if (state_ != RunState::running || !inboxes_.lease_for(plan)) return;
  if (plan.sort_by < alarm_of(ClockKind::steady).set_for) ring(ClockKind::steady);
}

// Sorts a few of the timers whose lease ends by `time`.
void Timetable::sort_some(Ticks time) noexcept {
  Link unsorted;
  inboxes_.take_some(time, unsorted);
  while (!unsorted.alone()) {
    Timer& timer = Timer::of(unsorted.next());
    timer.link.unlink();
    sort(timer);
  }
}

// Gives a timer its place among those with the same due time.
void Timetable::sort(Timer& timer) noexcept {
  timer.sequence = ++last_sequence_;
  arm(timer);
}

void Timetable::arm(Timer& timer) noexcept {
  timer.phase_.store(Phase::armed, relaxed);  // the lock orders the phases before `dispatched`
  store_of(timer.clock_).insert(timer);
  if (timer.is_timeout()) ++armed_timeouts_;
  if (timer.due < alarm_of(timer.clock_).set_for) ring(timer.clock_);
}

void Timetable::take_from_store(Timer& timer) noexcept {
  store_of(timer.clock_).remove(timer);
  if (timer.is_timeout()) --armed_timeouts_;
}

void Timetable::make_ready(Timer& timer) noexcept {
  timer.phase_.store(Phase::ready, relaxed);
  (timer.needs_worker() ? ready_ : ready_without_worker_).push_back(timer.link);
  ++due_;
}

// Takes a timer out of wherever it waits. False if it is running, or was out already.
bool Timetable::disarm(Timer& timer) noexcept {
  const Phase phase = timer.phase_.load(relaxed);
  if (phase == Phase::unsorted) return inboxes_.take(timer);
  if (phase == Phase::armed) {
    take_from_store(timer);
  } else if (phase == Phase::ready) {
    leave_ready(timer);
  } else if (timer.leave_dispatched(Phase::withdrawn)) {
    in_pool_.remove(timer);
  } else {
    return false;
  }
  timer.phase_.store(Phase::withdrawn, relaxed);
  announce_if_at_rest();
  return true;
}

void Timetable::leave_ready(Timer& timer) noexcept {
  timer.link.unlink();
  --due_;
}

void Timetable::announce_if_at_rest() noexcept {
  if (!watchers_.empty() && active() == 0) watchers_.wake_all();
  if (drained()) ring(ClockKind::steady);
}

bool Timetable::drained() const noexcept {
  return state_ != RunState::running && active() + armed() == armed_timeouts_;
}

bool Timetable::request(Timer& timer, Timer::Request what, const TimerPlan& plan) {
  refuse_if_inherited();
  if (inboxes_.try_move(timer, plan)) return true;
  const Deadline time = plan.time;
  const Lock lock(mutex_);
  const Phase phase = timer.phase_.load(relaxed);
  if (phase >= Phase::finished || timer.settled()) return false;
  if (phase >= Phase::dispatched) return timer.accept(what, time, /*busy=*/true);
  // What shutdown has let through must not hold it up any longer than it would have.
  if (state_ != RunState::running && !timer.repeats() && !keeps_delayed_) return false;
  if (time.clock == ClockKind::wall) start_alarm(ClockKind::wall);
  if (!disarm(timer)) return false;  // cancelled in its inbox just now
  if (!timer.repeats()) {
    lease_inboxes(plan);
    if (inboxes_.try_return(timer, plan)) return true;
  }
  timer.accept(what, time, /*busy=*/false);
  sort(timer);
  return true;
}

std::pair<Deadline, bool> Timetable::due_and_waiting(Timer& timer) {
  refuse_if_inherited();
  const Lock lock(mutex_);
  if (inboxes_.take(timer)) sort(timer);  // the caller may go on to schedule a job for that time
  return {Deadline(timer.clock_, timer.due), timer.phase_.load(relaxed) < Phase::running};
}

bool Timetable::is_due(const Timer& timer) noexcept {
  if (inherited()) return false;
  const Lock lock(mutex_);
  const Phase phase = timer.phase_.load(relaxed);
  if (phase == Phase::armed) return timer.due <= clock_.read(timer.clock_);
  return phase != Phase::unsorted && phase != Phase::withdrawn;
}

bool Timetable::withdraw(Timer& timer) noexcept {
  if (inherited()) return false;
  if (inboxes_.try_cancel(timer)) return true;
  const Lock lock(mutex_);
  ++cancelled_;
  return disarm(timer);
}

// A job installs its own context, but the pool's hooks run outside the job.
Context Timetable::context_for_hooks(Timer& timer) const noexcept {
  return pool_->has_task_hooks() ? timer.context() : Context();
}

// The timer's run, for the caller to make. Empty unless it is due and has not started.
Task Timetable::take_out_of_turn(Timer& timer) noexcept {
  const Lock lock(mutex_);
  if (timer.phase_.load(relaxed) == Phase::ready) {
    leave_ready(timer);
    reactivate(timer);
    timer.phase_.store(Phase::running, relaxed);
  } else if (!timer.leave_dispatched(Phase::running)) {
    return {};
  }
  return DueRun::make(another_ref(timer), Phase::running, context_for_hooks(timer));
}

bool Timetable::rearm(Series& series, const JobCounts& run) noexcept {
  const Lock lock(mutex_);
  const bool wanted =
      state_ == RunState::running || (state_ == RunState::shutdown && keeps_periodic_);
  if (!wanted || !series.prepare_next_run()) return false;
  in_pool_.remove(series, run);
  arm(series);
  announce_if_at_rest();
  return true;
}

void Timetable::let_go(Timer& timer, const JobCounts& run) noexcept {
  // Relaxed: to the timetable, these two phases and `running` all mean "not mine to take".
  timer.phase_.store(run.runs > 0 ? Phase::finished : Phase::withdrawn, relaxed);
  deactivate(timer, run);
  timer.unref();
}

void Timetable::deactivate(Timer& timer, const JobCounts& so_far) noexcept {
  if (!in_pool_.remove(timer, so_far)) return;
  const Lock lock(mutex_);
  announce_if_at_rest();
}

void Timetable::reactivate(Timer& timer) noexcept {
  Link alone;
  alone.push_back(timer.link);
  in_pool_.add(alone, 1);
}

RunState Timetable::state() {
  refuse_if_inherited();
  const Lock lock(mutex_);
  return state_;
}

bool Timetable::is_shut_down() noexcept {
  const Lock lock(mutex_);
  return state_ != RunState::running;
}

bool Timetable::was_stopped() noexcept {
  const Lock lock(mutex_);
  return was_stopped_;
}

SchedulerStats Timetable::stats() {
  refuse_if_inherited();
  const Lock lock(mutex_);
  const std::size_t due_or_running = active();  // first: a run is counted before it leaves
  const JobCounts runs = in_pool_.totals();
  const Inboxes::Totals unsorted = inboxes_.totals();
  return {.pending = unsorted.pending + armed(),
          .active = due_or_running,
          .runs = runs.runs,
          .failures = runs.failures,
          .misses = runs.misses,
          .cancelled = unsorted.cancelled + cancelled_};
}

}  // namespace crewpool::detail
