#pragma once

// The machinery behind Scheduler. It owns the parts and the one mutex that they share, and each of
// its calls takes that mutex and asks them. A part knows only those that are declared before it.
//
//   PoolClient      the pool that runs the jobs
//   Inboxes         the way past the mutex for a busy scheduler's timeouts
//   RunList         the timers that are in the pool
//   AsyncWork       the futures and coroutines that those have set off
//   SchedulerState  the run state, and which jobs outlive a shutdown
//   Alarms          what its threads sleep on
//   TimerQueue      the waiting timers, by phase
//   Dispatcher      hands the due ones to the pool
//   SchedulerDrain  cancels jobs at a shutdown, and decides when it has ended
//   Timekeeper      its threads, which decide when to dispatch

#include <crewpool/schedule/scheduler.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "schedule/timekeeper.hpp"
#include "task/retainable.hpp"

namespace crewpool::detail {

class Series;

// Thread-safe.
class Timetable final : public ClockFollower, public Retainable<Timetable> {
 public:
  // With no pool, it makes its own.
  static std::shared_ptr<Timetable> create(ThreadPool* pool, SchedulerOptions options);
  Timetable(ThreadPool* pool, SchedulerOptions options);

  const std::string& name() const noexcept { return options_.name; }
  const Clock& clock() const noexcept { return clock_; }
  const PoolClient& pool_client() const noexcept { return pool_; }
  Pool& pool() const noexcept { return pool_.pool(); }
  AsyncWork& async_work() noexcept { return async_work_; }
  bool inherited() const noexcept { return pool_.inherited(); }
  CREWPOOL_API void refuse_if_inherited() const;

  // ---- Adding, moving and withdrawing timers ----

  // Wraps a body in the scheduler's decorator, the pool's, and the caller's context.
  Task decorated(Task body, const JobInfo& job);
  // Decorates and adds a one-shot job. Takes over a reference, also when it throws.
  void add_once(Timer& timer, const TimerPlan& plan);
  // The same, with no decorating.
  void add_adopted(Timer& timer, const TimerPlan& plan);
  // Takes over a reference, unless it throws. Without `waits` the timer is never armed.
  void add(Timer& timer, const TimerPlan& plan, bool waits = true);
  // Moves a timer, or gives a series an extra run. False if it is too late for that.
  bool request(Timer& timer, Timer::Request what, const TimerPlan& plan);
  // When the timer is due, and whether that run has yet to start.
  std::pair<Deadline, bool> due_and_waiting(Timer& timer);
  bool is_due(const Timer& timer) noexcept;
  // True if it was waiting, and the caller now has the timetable's reference.
  bool withdraw(Timer& timer) noexcept;
  bool try_abandon(Timer& timeout) noexcept { return inboxes_.try_abandon(timeout); }

  // ---- For a timer's run ----

  // The run, for the caller to make. Empty unless it is due and has not started.
  Task take_out_of_turn(Timer& timer) noexcept;
  // A run has ended, and its timer is either armed again or retired, which drops the reference.
  bool rearm(Series& series, const JobCounts& run) noexcept;
  void retire(Timer& timer, const JobCounts& run) noexcept;
  void count_failure() noexcept { run_list_.count_failure(); }
  // A run that is waiting for the future that it returned is not active, but async work.
  void deactivate(Timer& timer, const JobCounts& so_far) noexcept;
  void reactivate(Timer& timer) noexcept { run_list_.add(timer); }

  // ---- Ending ----

  void shutdown();
  std::vector<Task> shutdown_now();
  void keep_after_shutdown(std::optional<bool> delayed, std::optional<bool> periodic);
  bool await_termination(Instant deadline);
  void close();
  // For shutdown_within(), as on Pool.
  void set_group(const ShutdownGroup* group, Instant cutoff) noexcept;
  std::optional<std::uint64_t> admissions_if_quiet();
  void abandon() noexcept;

  RunState state();
  bool is_shut_down() noexcept;
  bool was_stopped() noexcept;  // by shutdown_now()
  CREWPOOL_API SchedulerStats stats();
  // Its Scheduler has been destroyed.
  void disown() noexcept { disowned_.store(true, relaxed); }
  bool disowned() const noexcept { return disowned_.load(relaxed); }

  bool catch_up(Wait wait) override;
  Ticks time_to_next() override;
  bool runs_on_this_thread() const noexcept override;

 private:
  bool add_under_lock(Timer& timer, const TimerPlan& plan, bool waits) CREWPOOL_EXCLUDES(mutex_);
  void ensure_thread(ClockKind kind) CREWPOOL_REQUIRES(mutex_);
  void keep_time() CREWPOOL_EXCLUDES(mutex_);
  void watch_wall_clock() CREWPOOL_EXCLUDES(mutex_);
  void terminate() noexcept CREWPOOL_EXCLUDES(mutex_);

  const SchedulerOptions options_;
  const Clock clock_;
  PoolClient pool_;
  Atomic<bool> disowned_{false};  // relaxed: it guards no data
  Inboxes inboxes_;
  RunList run_list_;
  AsyncWork async_work_;

  alignas(false_sharing_range) Mutex mutex_;
  // Their references are counted in one go, at termination.
  std::int64_t timers_added_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  std::uint64_t cancelled_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  bool outlasted_by_timeouts_ CREWPOOL_GUARDED_BY(mutex_) = false;  // so its thread stays on
  // Threads that wait for no timer to be active, or for the end of a dispatch or of the scheduler.
  WaitList watchers_ CREWPOOL_GUARDED_BY(mutex_);
  SchedulerState state_ CREWPOOL_GUARDED_BY(mutex_);
  Alarms alarms_ CREWPOOL_GUARDED_BY(mutex_);
  TimerQueue queue_ CREWPOOL_GUARDED_BY(mutex_);
  Dispatcher dispatcher_ CREWPOOL_GUARDED_BY(mutex_);
  SchedulerDrain drain_ CREWPOOL_GUARDED_BY(mutex_);
  Timekeeper timekeeper_ CREWPOOL_GUARDED_BY(mutex_);
};

struct SchedulerAccess {
  static const std::shared_ptr<Timetable>& timetable(const Scheduler& scheduler) {
    return scheduler.timetable_;
  }
};

}  // namespace crewpool::detail
