#include <crewpool/schedule/detail/timer.hpp>
#include <crewpool/schedule/scheduled_future.hpp>

#include "schedule/timetable.hpp"

namespace crewpool::detail {

Timer::~Timer() {
  if (timetable_ != nullptr) timetable_->unref();
}

bool Timer::leave_dispatched(Phase next) noexcept {
  // Pairs with the release in TimerQueue::dispatch(), which follows every change to the timer's
  // plans.
  Phase expected = Phase::dispatched;
  return phase_.compare_exchange_strong(expected, next, acquire, relaxed);
}

void Timer::run(Ref<Timer> self) noexcept {
  try {
    JobRef(*self.detach(), JobRef::Role::loose)();
  } catch (const UnaskedCancellation&) {
    timetable_->pool_client().errors()->report(caught());
  } catch (const Cancelled&) {
    // Not an error.
  } catch (...) {
    timetable_->pool_client().errors()->report(caught());  // from a decorator
  }
  timetable_->retire(*this, phase() == Phase::finished ? one_run : JobCounts{});
}

// Relaxed: settling the future publishes the phase to counts(). An earlier phase stays as it is,
// since a decorator may run the body while the timer is still waiting in the timetable.
void Timer::count_run() noexcept {
  if (phase() >= Phase::running) phase_.store(Phase::finished, relaxed);
}

PendingSet* Timer::on_async() noexcept {
  count_run();
  return &timetable_->async_work().runs();
}

// A handle is mostly kept in order to cancel, and never read, so its error is reported at once.
void Timer::on_result(Result& result) noexcept {
  const bool was_handed_back = phase() == Phase::withdrawn;
  count_run();
  if (result.outcome() != Outcome::failed || settled()) return;
  if (!was_handed_back && timetable_->was_stopped()) return result.dismiss();
  timetable_->count_failure();
  result.report_now();
}

bool Timer::is_advancing() noexcept {
  if (!word().ready()) return true;
  return timetable_->is_due(*this) &&
         (!needs_worker() || timetable_->pool_client().executor().is_advancing());
}

std::optional<WallInstant> Timer::scheduled_for() const noexcept {
  return WallInstant(timetable_->clock().convert({clock_, due}, ClockKind::wall));
}

Ticks Timer::lateness() const noexcept { return minus(timetable_->clock().read(clock_), due); }

void Timer::miss_run() noexcept {
  cancel();
  timetable_->retire(*this, {});
}

// Its pool is shut down.
void Timer::refuse() noexcept {
  if (!leave_dispatched(Phase::running)) return;
  retain();
  JobRef(*this, JobRef::Role::loose).refuse(timetable_->pool_client().shut_down_error());
  timetable_->retire(*this, {});
}

bool Timer::accept(Request /*request*/, Deadline time, bool busy) noexcept {
  if (!busy) set_due(time);
  return !busy;
}

bool Timer::withdraw() noexcept { return timetable_->withdraw(*this); }

bool Timer::help() {
  // Relaxed: collect() writes the phase before it wakes sleepers, and the lock confirms it.
  const Phase seen = phase();
  if (seen != Phase::ready && seen != Phase::dispatched) return false;
  if (!timetable_->pool_client().is_worker() || !needs_worker()) return false;
  Task due_run = timetable_->take_out_of_turn(*this);
  if (!due_run) return false;
  timetable_->pool_client().run_while_waiting(due_run);
  return true;
}

JobCounts Timer::counts() const noexcept {
  const Outcome result = outcome();  // first: it orders the phase
  const bool ran = phase() == Phase::finished;
  return {.runs = ran, .failures = ran && result == Outcome::failed, .misses = 0};
}

std::chrono::nanoseconds time_left(Timer& timer) {
  const Deadline time = timer.timetable().due_and_waiting(timer).first;
  return timer.timetable().clock().time_until(time);
}

std::optional<Deadline> next_due(Timer& timer) {
  const auto [time, waiting] = timer.timetable().due_and_waiting(timer);
  return waiting && !timer.settled() ? std::optional(time) : std::nullopt;
}

bool move_timer(Timer& timer, Duration delay) {
  Timetable& timetable = timer.timetable();
  return timetable.request(timer, Timer::Request::instead,
                           TimerPlan::after(delay, timetable.clock()));
}

bool move_timer(Timer& timer, Deadline time) {
  return timer.timetable().request(timer, Timer::Request::instead, {time});
}

bool run_timer_now(Timer& timer) {
  Timetable& timetable = timer.timetable();
  return timetable.request(timer, Timer::Request::extra, {timetable.clock().in(Duration::zero())});
}

}  // namespace crewpool::detail
