#pragma once

#include <crewpool/platform/export.hpp>
#include <crewpool/pool/thread_pool.hpp>
#include <crewpool/schedule/options.hpp>
#include <crewpool/schedule/scheduled_future.hpp>
#include <crewpool/schedule/trigger.hpp>

#include <concepts>
#include <memory>
#include <utility>
#include <vector>

namespace crewpool {

namespace detail {

struct SchedulerAccess;

// See task/detail/misuse.hpp. Duration has its own message for a number.
template <class T>
concept NoSchedule = !Trigger<T> && NotConvertibleTo<T, Duration> && !Number<T>;
template <class T>
concept TimeAsSchedule = NoSchedule<T> && std::convertible_to<T, Deadline>;

struct BadSchedule {
  template <NoSchedule T>
  BadSchedule(const T&) = delete;  // expected a duration, a Cron or a Trigger with next(after)
  template <TimeAsSchedule T>
  BadSchedule(const T&) = delete;  // a time_point goes to schedule_at
};

struct BadTime {
  template <NotConvertibleTo<Deadline> T>
  BadTime(const T&) = delete;  // expected a time_point of steady_clock or system_clock
};

}  // namespace detail

/// Runs jobs on a pool after a delay, at a time, or repeatedly.
///
/// Nothing starts early, jobs with the same due time go to the pool in the order they were
/// scheduled, and the runs of one job never overlap. A job's exception goes to the pool's
/// `on_error`. The pool's decorator and the ContextLocal values are captured when a job is
/// scheduled, and apply to every run.
///
/// Every call is thread-safe. Scheduling throws Rejected after shutdown, and std::invalid_argument
/// for a bad argument. A negative delay counts as zero. In the child of a fork, an inherited
/// scheduler can be destroyed, and scheduling on it throws std::logic_error.
class CREWPOOL_API Scheduler {
 public:
  /// On a pool of its own, which starts a thread whenever none is free, up to 256.
  explicit Scheduler(SchedulerOptions options = {});
  /// On a pool that outlives it. A due job waits for room there, whatever `when_full` says.
  explicit Scheduler(ThreadPool& pool, SchedulerOptions options = {});
  /// Shuts down, cancels repeating jobs, and waits for termination, but for no timeout. On a worker
  /// of its pool it does not wait, and what is due still runs. Due jobs in a paused pool hold it up
  /// until that resumes.
  ~Scheduler();

  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Runs `body` once, after `delay`.
  template <Callable F>
  ScheduledFuture<detail::BodyValue<F>> schedule(Duration delay, F&& body) {
    return once<detail::Timer>(delay, std::forward<F>(body));
  }
  /// The same, with a name or jitter.
  template <Callable F>
  ScheduledFuture<detail::BodyValue<F>> schedule(Duration delay, F&& body, JobOptions options) {
    delay = jittered(delay, options);
    return once<detail::NamedTimer>(delay, std::forward<F>(body), std::move(options.name));
  }

  /// Runs `body` once, at a steady or wall-clock time. A wall-clock time follows steps of the
  /// clock.
  template <Callable F>
  ScheduledFuture<detail::BodyValue<F>> schedule_at(Deadline time, F&& body) {
    return once<detail::Timer>(time, std::forward<F>(body));
  }
  /// The same, with a name or jitter.
  template <Callable F>
  ScheduledFuture<detail::BodyValue<F>> schedule_at(Deadline time, F&& body, JobOptions options) {
    time = jittered(time, options);
    return once<detail::NamedTimer>(time, std::forward<F>(body), std::move(options.name));
  }

  /// Runs `body` after `initial`, and then at every multiple of `period` from there.
  template <Callable F>
  ScheduledFuture<void> schedule_at_fixed_rate(Duration initial, Duration period, F&& body,
                                               const JobOptions& options = {}) {
    return at_fixed_rate(initial, period, std::forward<F>(body), options);
  }

  /// Runs `body` after `initial`, and then `delay` after the end of each run.
  template <Callable F>
  ScheduledFuture<void> schedule_with_fixed_delay(Duration initial, Duration delay, F&& body,
                                                  const JobOptions& options = {}) {
    return with_fixed_delay(initial, delay, std::forward<F>(body), options);
  }

  /// Runs `body` at the times that a trigger, such as a Cron, gives. When those run out, the future
  /// settles with no error.
  template <Trigger T, Callable F>
  ScheduledFuture<void> schedule(T trigger, F&& body, const JobOptions& options = {}) {
    return on_trigger(std::make_unique<detail::TriggerOf<T>>(std::move(trigger)),
                      std::forward<F>(body), options);
  }

  /// Schedules `body` with no delay.
  template <Callable F>
  void execute(F&& body) {
    submit(std::forward<F>(body));
  }
  /// The same, with a handle.
  template <Callable F>
  ScheduledFuture<detail::BodyValue<F>> submit(F&& body) {
    return schedule(Duration::zero(), std::forward<F>(body));
  }

  /// Refuses new jobs. One-shot jobs that are due still run, and the rest are cancelled unless the
  /// options keep them. Does not wait, and leaves a pool of yours alone.
  void shutdown();
  /// Refuses new jobs, asks running ones to stop, and hands back the rest in no order. Calling one
  /// runs it once; destroying it cancels it.
  std::vector<Task> shutdown_now();
  /// True once it is shut down and no job is left. Throws std::logic_error on a worker of its pool.
  bool await_termination(Duration timeout);

  /// Changes SchedulerOptions::run_delayed_after_shutdown. Turning it off after shutdown cancels
  /// the jobs that it kept.
  void set_run_delayed_after_shutdown(bool keep);
  /// The same for SchedulerOptions::run_periodic_after_shutdown.
  void set_run_periodic_after_shutdown(bool keep);

  /// The steady time by its own clock, real or manual.
  SteadyTime now() const;
  /// The same for the wall clock.
  WallTime wall_now() const;

  /// That of its SchedulerOptions. Never throws.
  const std::string& name() const noexcept;
  /// How far it is on the way to termination.
  RunState state() const;
  /// Its counts, exact when no job is running.
  SchedulerStats stats() const;

  /// @cond MISUSE
  void schedule(detail::BadSchedule, detail::Ignored, ...);
  void schedule(detail::Ignored, detail::BadBody<>, ...);
  void schedule_at(detail::BadTime, detail::Ignored, ...);
  void schedule_at(Deadline, detail::BadBody<>, ...);
  void schedule_at_fixed_rate(Duration, Duration, detail::BadBody<>, ...);
  void schedule_with_fixed_delay(Duration, Duration, detail::BadBody<>, ...);
  template <detail::CalendarSpan S, class F>
  void schedule_at_fixed_rate(  // months and years vary in length: use a Cron
      Duration, S, F&&, const JobOptions& = {}) = delete;
  template <detail::CalendarSpan S, class F>
  void schedule_with_fixed_delay(  // months and years vary in length: use a Cron
      Duration, S, F&&, const JobOptions& = {}) = delete;
  void execute(detail::BadBody<>);
  void submit(detail::BadBody<>);
  /// @endcond

 private:
  friend struct detail::SchedulerAccess;

  template <class Base, class When, class F, class... Args>
  ScheduledFuture<detail::BodyValue<F>> once(When when, F&& body, Args&&... base) {
    detail::require_body(body);
    detail::Timer* timer = new detail::CallJob<std::decay_t<F>, Base>(
        std::in_place, std::forward<F>(body), std::forward<Args>(base)...);
    ScheduledFuture<detail::BodyValue<F>> future(*timer);
    add_once(*timer, when);
    return future;
  }

  Deadline in(Duration delay) const noexcept;
  static Duration jittered(Duration delay, const JobOptions& options);
  static Deadline jittered(Deadline time, const JobOptions& options);
  void add_once(detail::Timer& adopted, Duration delay);
  void add_once(detail::Timer& adopted, Deadline time);
  ScheduledFuture<void> at_fixed_rate(Duration initial, Duration period, Task body,
                                      JobOptions options);
  ScheduledFuture<void> with_fixed_delay(Duration initial, Duration delay, Task body,
                                         JobOptions options);
  ScheduledFuture<void> on_trigger(std::unique_ptr<detail::AnyTrigger> trigger, Task body,
                                   JobOptions options);

  // Shared with its timers and its thread, so that a job can destroy this object.
  std::shared_ptr<detail::Timetable> timetable_;
};

namespace this_task {

/// The instant that the running job was due, by the wall clock, and for a repeating job without its
/// jitter. It stays with the job's coroutines. Nothing outside a scheduled job. Thread-safe.
CREWPOOL_API std::optional<WallTime> scheduled_for() noexcept;

}  // namespace this_task
}  // namespace crewpool
