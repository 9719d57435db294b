#include "schedule/timetable.hpp"

#include <stdexcept>

#include "platform/spare_threads.hpp"
#include "schedule/series.hpp"
#include "task/require.hpp"

namespace crewpool::detail {

std::shared_ptr<Timetable> Timetable::create(ThreadPool* pool, SchedulerOptions options) {
  auto timetable = make(pool, std::move(options));
  Timetable& self = *timetable;
  self.clock_.follow(timetable);
  const MutexLock lock(self.mutex_);
  self.ensure_thread(ClockKind::steady);
  return timetable;
}

Timetable::Timetable(ThreadPool* pool, SchedulerOptions options)
    : options_(std::move(options)),
      clock_(options_.clock),
      pool_(pool, options_),
      watchers_(mutex_),
      state_(options_),
      alarms_(mutex_, clock_),
      queue_(inboxes_, run_list_, alarms_),
      dispatcher_(mutex_, clock_, pool_, async_work_, state_, queue_, alarms_, watchers_),
      drain_(mutex_, clock_, pool_, async_work_, state_, queue_, alarms_, watchers_),
      timekeeper_(mutex_, clock_, pool_, state_, queue_, alarms_, watchers_, dispatcher_, drain_) {}

void Timetable::refuse_if_inherited() const {
  if (inherited()) throw_inherited("scheduler", name());
}

bool Timetable::runs_on_this_thread() const noexcept {
  return async_work_.is_in_scope() || pool_.is_own_thread();
}

// ---- Adding, moving and withdrawing timers ----

[[gnu::noinline]] Task Timetable::decorated(Task body, const JobInfo& job) {
  if (options_.decorator) {
    body = options_.decorator(std::move(body), job);
    require_decorated(body);
  }
  pool_.decorate(body);
  return body;
}

void Timetable::add_once(Timer& timer, const TimerPlan& plan) try {
  if (options_.decorator || pool_.needs_to_decorate()) [[unlikely]] {
    timer.wrap(decorated(timer.contents(), {timer.name(), /*repeats=*/false}));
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
  if (inboxes_.try_add(timer, plan, *this)) return;
  if (!add_under_lock(timer, plan, waits)) timer.cancel();
}

// False if the timer was admitted during a joint shutdown, but is due too late for it.
[[gnu::noinline]] bool Timetable::add_under_lock(Timer& timer, const TimerPlan& plan, bool waits) {
  const MutexLock lock(mutex_);
  if (!state_.is_running()) [[unlikely]] {
    const ShutdownGroup* group = state_.get() == RunState::shutdown ? state_.group() : nullptr;
    if (group == nullptr ||
        (group != PoolClient::group_of_this_thread() && !runs_on_this_thread())) {
      throw Rejected("crewpool: scheduler " + in_quotes(name()) + " is shut down");
    }
  }
  if (waits && plan.time.clock == ClockKind::wall) ensure_thread(ClockKind::wall);
  timer.timetable_ = this;
  ++timers_added_;
  if (!waits) return true;
  timer.set_due(plan.time);
  queue_.add(timer);
  if (!state_.is_running()) return timer.is_timeout() || drain_.is_due_in_budget(timer);
  queue_.lease_inboxes(plan);
  return true;
}

bool Timetable::request(Timer& timer, Timer::Request what, const TimerPlan& plan) {
  refuse_if_inherited();
  if (inboxes_.try_move(timer, plan)) return true;
  const MutexLock lock(mutex_);
  const Timer::Phase phase = timer.phase();
  if (phase >= Timer::Phase::finished || timer.settled()) return false;
  if (phase >= Timer::Phase::dispatched) return timer.accept(what, plan.time, /*busy=*/true);
  // What shutdown has let through must not hold it up any longer than it would have.
  if (!state_.is_running() && !timer.repeats() && !state_.keeps_delayed()) return false;
  if (plan.time.clock == ClockKind::wall) ensure_thread(ClockKind::wall);
  if (!queue_.withdraw(timer)) return false;  // cancelled in its inbox just now
  drain_.notify_if_idle();
  if (!timer.repeats() && state_.is_running()) {
    queue_.lease_inboxes(plan);
    if (inboxes_.try_return(timer, plan)) return true;
  }
  timer.accept(what, plan.time, /*busy=*/false);
  queue_.add(timer);
  return true;
}

std::pair<Deadline, bool> Timetable::due_and_waiting(Timer& timer) {
  refuse_if_inherited();
  const MutexLock lock(mutex_);
  // The caller may go on to schedule a job for that time.
  if (inboxes_.take(timer)) queue_.add(timer);
  return {Deadline(timer.clock(), timer.due), timer.phase() < Timer::Phase::running};
}

bool Timetable::is_due(const Timer& timer) noexcept {
  if (inherited()) return false;
  const MutexLock lock(mutex_);
  const Timer::Phase phase = timer.phase();
  if (phase == Timer::Phase::armed) return timer.due <= clock_.read(timer.clock());
  return phase != Timer::Phase::unsorted && phase != Timer::Phase::withdrawn;
}

bool Timetable::withdraw(Timer& timer) noexcept {
  if (inherited()) return false;
  if (inboxes_.try_cancel(timer)) return true;
  const MutexLock lock(mutex_);
  ++cancelled_;
  if (!queue_.withdraw(timer)) return false;
  drain_.notify_if_idle();
  return true;
}

// ---- For a timer's run ----

Task Timetable::take_out_of_turn(Timer& timer) noexcept {
  const MutexLock lock(mutex_);
  return dispatcher_.take_out_of_turn(timer);
}

bool Timetable::rearm(Series& series, const JobCounts& run) noexcept {
  const MutexLock lock(mutex_);
  if (!state_.repeats() || !series.prepare_next_run()) return false;
  queue_.rearm(series, run);
  drain_.notify_if_idle();
  return true;
}

void Timetable::retire(Timer& timer, const JobCounts& run) noexcept {
  // Relaxed: to the timetable, these two phases and `running` all mean "not mine to take".
  timer.phase_.store(run.runs > 0 ? Timer::Phase::finished : Timer::Phase::withdrawn, relaxed);
  deactivate(timer, run);
  timer.unref();
}

void Timetable::deactivate(Timer& timer, const JobCounts& so_far) noexcept {
  if (!run_list_.remove(timer, so_far)) return;
  const MutexLock lock(mutex_);
  drain_.notify_if_idle();
}

// ---- Keeping time ----

void Timetable::ensure_thread(ClockKind kind) {
  if (!timekeeper_.lacks_thread(kind)) return;
  timekeeper_.start_thread(kind, name(), [self = shared_from_this(), kind] {
    kind == ClockKind::steady ? self->keep_time() : self->watch_wall_clock();
  });
}

void Timetable::keep_time() {
  const AsyncWork::Scope scope(async_work_);
  const MutexLock lock(mutex_);
  timekeeper_.run_until_ended();
  state_.advance_to(RunState::tidying);
  alarms_.wake(ClockKind::wall);
  const bool stays_on = outlasted_by_timeouts_ = queue_.armed() > 0;
  {
    const auto wall_watcher = timekeeper_.take_thread(ClockKind::wall);
    const Unlocked unlocked(mutex_);
    if (wall_watcher) wall_watcher->join();
    // Its own pool may be unable to end before one of the timeouts has fired.
    stays_on ? run_on_spare_thread([self = shared_from_this()] { self->terminate(); })
             : terminate();
  }
  if (stays_on) timekeeper_.run_until_no_timeout_is_left();
  // Each timer drops a reference that it never took. This thread's own has covered them until now.
  retain(timers_added_ + inboxes_.totals().added);
}

void Timetable::watch_wall_clock() {
  const MutexLock lock(mutex_);
  timekeeper_.watch_wall_clock();
}

bool Timetable::catch_up(Wait wait) {
  if (inherited()) return false;
  const MutexLock lock(mutex_);
  bool any = timekeeper_.run_due_jobs(wait);
  while (wait == Wait::yes) {
    {
      const Unlocked unlocked(mutex_);
      any = async_work_.woken().look(PendingSet::Look::only).any_advancing || any;
      async_work_.woken().wait_while_advancing();
    }
    if (!timekeeper_.run_due_jobs(wait)) break;
    any = true;
  }
  return any;
}

Ticks Timetable::time_to_next() {
  if (inherited()) return Ticks::max();
  const MutexLock lock(mutex_);
  return queue_.time_to_next(clock_);
}

// ---- Ending ----

void Timetable::shutdown() {
  refuse_if_inherited();
  const MutexLock lock(mutex_);
  drain_.shut_down();
}

void Timetable::keep_after_shutdown(std::optional<bool> delayed, std::optional<bool> periodic) {
  refuse_if_inherited();
  const MutexLock lock(mutex_);
  state_.keep_after_shutdown(delayed, periodic);
  drain_.cancel_what_shutdown_ends();
}

std::vector<Task> Timetable::shutdown_now() {
  refuse_if_inherited();
  std::vector<Task> tasks;
  std::vector<Ref<FutureState>> running = async_work_.runs().members();
  Link unrun;
  {
    const MutexLock lock(mutex_);
    drain_.stop(unrun, tasks, running);
  }
  while (!unrun.alone()) tasks.emplace_back(JobRef(Timer::pop_front(unrun), JobRef::Role::loose));
  for (const Ref<FutureState>& timer : running) static_cast<Timer&>(*timer).request_stop();
  return tasks;
}

bool Timetable::await_termination(Instant deadline) {
  refuse_if_inherited();
  if (runs_on_this_thread()) {
    throw std::logic_error("crewpool: await_termination on a thread that scheduler " +
                           in_quotes(name()) + " needs would wait for itself");
  }
  const MutexLock lock(mutex_);
  return drain_.await_termination(deadline);
}

void Timetable::close() {
  if (inherited()) return;
  const MutexLock lock(mutex_);
  // Nobody is left to move a manual clock.
  state_.keep_after_shutdown(state_.keeps_delayed() && clock_.is_real(), /*periodic=*/false);
  drain_.shut_down();
  if (!clock_.is_real()) queue_.make_timeouts_ready();
  const auto thread = timekeeper_.take_thread(ClockKind::steady);
  if (state_.is_abandoned()) return;
  if (runs_on_this_thread()) {
    // The caller may be about to close the pool, so what is due must get there first.
    dispatcher_.await_other_thread();
    dispatcher_.dispatch_due();
    alarms_.wake(ClockKind::steady);
    return;
  }
  drain_.await_termination(never);
  if (outlasted_by_timeouts_) return;
  const Unlocked unlocked(mutex_);
  thread->join();
}

void Timetable::terminate() noexcept {
  const AsyncWork::Scope scope(async_work_);
  pool_.close_own_pool();
  const MutexLock lock(mutex_);
  state_.advance_to(RunState::terminated);
  watchers_.wake_all();
}

void Timetable::set_group(const ShutdownGroup* group, Instant cutoff) noexcept {
  const MutexLock lock(mutex_);
  state_.set_group(group, cutoff);
  alarms_.wake(ClockKind::steady);
}

std::optional<std::uint64_t> Timetable::admissions_if_quiet() {
  const MutexLock lock(mutex_);
  if (!drain_.is_drained()) return std::nullopt;
  const auto admissions = static_cast<std::uint64_t>(timers_added_);
  const Unlocked unlocked(mutex_);
  for (PendingSet* set : async_work_.both()) {
    if (set->look(PendingSet::Look::help).any_advancing) return std::nullopt;
  }
  return admissions;
}

void Timetable::abandon() noexcept {
  const MutexLock lock(mutex_);
  state_.abandon();
}

// ---- Reading ----

RunState Timetable::state() {
  refuse_if_inherited();
  const MutexLock lock(mutex_);
  return state_.get();
}

bool Timetable::is_shut_down() noexcept {
  const MutexLock lock(mutex_);
  return !state_.is_running();
}

bool Timetable::was_stopped() noexcept {
  const MutexLock lock(mutex_);
  return state_.was_stopped();
}

SchedulerStats Timetable::stats() {
  refuse_if_inherited();
  const MutexLock lock(mutex_);
  const std::size_t due_or_running = queue_.active();  // first: a run is counted before it leaves
  const JobCounts runs = run_list_.totals();
  const Inboxes::Totals unsorted = inboxes_.totals();
  return {.pending = unsorted.pending + queue_.armed(),
          .active = due_or_running,
          .runs = runs.runs,
          .failures = runs.failures,
          .misses = runs.misses,
          .cancelled = unsorted.cancelled + cancelled_};
}

}  // namespace crewpool::detail
