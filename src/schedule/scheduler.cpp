// The public face of a scheduler. A call that blocks or runs user code holds its own reference,
// since the Scheduler may be destroyed before it returns.

#include <crewpool/schedule/scheduler.hpp>

#include <algorithm>

#include "future/coroutine_start.hpp"
#include "schedule/series.hpp"
#include "schedule/timetable.hpp"

namespace crewpool {

using detail::ClockKind;
using detail::Series;
using detail::Timetable;

namespace {

std::shared_ptr<Timetable> held(Scheduler& owner) {
  detail::confirm_start();
  return detail::SchedulerAccess::timetable(owner);
}

}  // namespace

Scheduler::Scheduler(SchedulerOptions options)
    : timetable_(Timetable::create(nullptr, std::move(options))) {}

Scheduler::Scheduler(ThreadPool& pool, SchedulerOptions options)
    : timetable_(Timetable::create(&pool, std::move(options))) {}

Scheduler::~Scheduler() {
  detail::confirm_start();
  timetable_->close();
  timetable_->disown();
}

Deadline Scheduler::in(Duration delay) const noexcept { return timetable_->clock().in(delay); }

Duration Scheduler::jittered(Duration delay, const JobOptions& options) {
  const detail::Ticks wait = std::max(delay, Duration::zero()).nanoseconds();
  return jittered(Deadline(ClockKind::steady, wait), options).ticks;
}

Deadline Scheduler::jittered(Deadline time, const JobOptions& options) {
  detail::check_job_options(options);
  return {time.clock, detail::plus(time.ticks, detail::draw_jitter(options.jitter))};
}

[[gnu::flatten]] void Scheduler::add_once(detail::Timer& adopted, Duration delay) {
  timetable_->add_once(adopted, detail::TimerPlan::after(delay, timetable_->clock()));
}

void Scheduler::add_once(detail::Timer& adopted, Deadline time) {
  timetable_->add_once(adopted, {time});
}

ScheduledFuture<void> Scheduler::at_fixed_rate(Duration initial, Duration period, Task body,
                                               JobOptions options) {
  return Series::start(*timetable_, detail::fixed_rate(period), ClockKind::steady,
                       in(initial).ticks, std::move(body), std::move(options));
}

ScheduledFuture<void> Scheduler::with_fixed_delay(Duration initial, Duration delay, Task body,
                                                  JobOptions options) {
  return Series::start(*timetable_, detail::fixed_delay(delay), ClockKind::steady,
                       in(initial).ticks, std::move(body), std::move(options));
}

ScheduledFuture<void> Scheduler::on_trigger(std::unique_ptr<detail::AnyTrigger> trigger, Task body,
                                            JobOptions options) {
  const std::optional<detail::Ticks> first = trigger->next(wall_now().time_since_epoch());
  return Series::start(*timetable_, detail::triggered(std::move(trigger)), ClockKind::wall, first,
                       std::move(body), std::move(options));
}

void Scheduler::shutdown() { held(*this)->shutdown(); }
std::vector<Task> Scheduler::shutdown_now() { return held(*this)->shutdown_now(); }
bool Scheduler::await_termination(Duration timeout) {
  return held(*this)->await_termination(detail::deadline_in(timeout));
}

void Scheduler::set_run_delayed_after_shutdown(bool keep) {
  held(*this)->keep_after_shutdown(keep, std::nullopt);
}
void Scheduler::set_run_periodic_after_shutdown(bool keep) {
  held(*this)->keep_after_shutdown(std::nullopt, keep);
}

SteadyTime Scheduler::now() const {
  return SteadyTime(timetable_->clock().read(ClockKind::steady));
}
WallTime Scheduler::wall_now() const { return WallTime(timetable_->clock().read(ClockKind::wall)); }

const std::string& Scheduler::name() const noexcept { return timetable_->name(); }
RunState Scheduler::state() const { return timetable_->state(); }
SchedulerStats Scheduler::stats() const { return timetable_->stats(); }

std::optional<WallTime> this_task::scheduled_for() noexcept {
  const detail::CurrentTask* task = detail::this_thread.task;
  return task != nullptr && task->state != nullptr ? task->state->scheduled_for() : std::nullopt;
}

}  // namespace crewpool
