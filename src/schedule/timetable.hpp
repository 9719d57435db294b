#pragma once

// The machinery behind Scheduler: one lock around the waiting timers, and one thread that hands the
// due ones to the pool. That thread never runs a job and never waits inside the pool. A due job
// that finds no room stays in the ready list, and the pool rings when it has some.
//
//   timetable.cpp    adding, moving and withdrawing timers
//   inboxes.cpp      the way past the lock for a busy scheduler's timeouts
//   timekeeping.cpp  the thread, and its sleep
//   dispatch.cpp     collecting what is due, and handing it over
//   catching_up.cpp  following a ManualClock
//   shutdown.cpp     which jobs outlive a shutdown, and waiting for those
//   timer.cpp        one run of a one-shot job
//   series.cpp       one run of a repeating job, and the planning of the next
//   sleep.cpp, timeout.cpp  the timers that need no worker

#include <crewpool/schedule/scheduler.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "future/pending_set.hpp"
#include "platform/wait_list.hpp"
#include "pool/pool.hpp"
#include "schedule/clock.hpp"
#include "schedule/inboxes.hpp"
#include "schedule/run_list.hpp"
#include "schedule/timer_store.hpp"
#include "task/retainable.hpp"

namespace crewpool::detail {

class Series;

class Timetable final : public ClockFollower, public Retainable<Timetable> {
 public:
  // With no pool, it makes its own.
  static std::shared_ptr<Timetable> create(ThreadPool* pool, SchedulerOptions options);
  Timetable(ThreadPool* pool, SchedulerOptions options);

  const std::string& name() const noexcept { return options_.name; }
  const Clock& clock() const noexcept { return clock_; }
  Pool& pool() const noexcept { return *pool_; }
  bool has_own_pool() const noexcept { return has_own_pool_; }
  bool inherited() const noexcept { return pool_->inherited(); }
  CREWPOOL_API void refuse_if_inherited() const;

  Task dressed(Task body, const JobInfo& job);
  // Dresses and adds a one-shot job. Takes over a reference, also when it throws.
  void add_once(Timer& timer, const TimerPlan& plan);
  // The same, with no dressing.
  void add_adopted(Timer& timer, const TimerPlan& plan);
  // Takes over a reference, unless it throws. A timer that will not wait is only made known.
  void add(Timer& timer, const TimerPlan& plan, bool waits = true);
  bool request(Timer& timer, Timer::Request what, const TimerPlan& plan);
  std::pair<Deadline, bool> due_and_waiting(Timer& timer);
  bool is_due(const Timer& timer) noexcept;
  // True if it was waiting, and the caller now has the timetable's reference.
  bool withdraw(Timer& timer) noexcept;
  Task take_out_of_turn(Timer& timer) noexcept;

  // A run has ended, and its timer is either armed again or let go.
  bool rearm(Series& series, const JobCounts& run) noexcept;
  void let_go(Timer& timer, const JobCounts& run) noexcept;
  void count_failure() noexcept { in_pool_.count_failure(); }

  // A run that is waiting for the future that it returned is not active, but one of these.
  PendingSet& async_runs() noexcept { return async_runs_; }
  void deactivate(Timer& timer, const JobCounts& so_far) noexcept;
  void reactivate(Timer& timer) noexcept;

  void shutdown();
  std::vector<Task> shutdown_now();
  void keep_after_shutdown(std::optional<bool> delayed, std::optional<bool> periodic);
  bool await_termination(Instant deadline);
  void close();

  // For shutdown_within(), as on Pool.
  void set_group(const ShutdownGroup* group) noexcept;
  std::optional<std::uint64_t> admissions_if_quiet();
  void abandon() noexcept;
  RunState state();
  bool is_shut_down() noexcept;
  bool was_stopped() noexcept;  // by shutdown_now()
  CREWPOOL_API SchedulerStats stats();
  // Its Scheduler has been destroyed.
  void disown() noexcept { disowned_.store(true, relaxed); }
  bool disowned() const noexcept { return disowned_.load(relaxed); }

  // Marks a thread on which the timetable's progress depends, while it may run user code. That code
  // can destroy the scheduler, and must then not wait for it. The coroutines that it wakes are
  // waited for, since they may be about to use the scheduler.
  class Serving {
   public:
    explicit Serving(const Timetable& timetable) noexcept
        : timetable_(&timetable),
          outer_(std::exchange(innermost, this)),
          waking_(this_thread.woken, &timetable.woken_) {}
    ~Serving() { innermost = outer_; }
    Serving(const Serving&) = delete;
    Serving& operator=(const Serving&) = delete;

   private:
    friend Timetable;
    static inline constinit thread_local const Serving* innermost = nullptr;
    const Timetable* timetable_;
    const Serving* outer_;
    const Override<const std::shared_ptr<PendingSet>*> waking_;
  };

  bool catch_up(Wait wait) override;
  Ticks time_to_next() override;
  bool runs_on_this_thread() const noexcept override;

 private:
  using Lock = std::unique_lock<Mutex>;
  using Phase = Timer::Phase;

  // A thread that sleeps until a time on one clock, or until it is rung.
  struct Alarm {
    WaitList::Waiter bell;
    Ticks set_for = Ticks::min();  // only an earlier timer need ring it
    std::unique_ptr<os::Thread> thread;
  };

  // timetable.cpp
  TimerStore& store_of(ClockKind kind) noexcept { return stores_[static_cast<std::size_t>(kind)]; }
  Alarm& alarm_of(ClockKind kind) noexcept { return alarms_[static_cast<std::size_t>(kind)]; }
  void add_under_lock(Timer& timer, const TimerPlan& plan, bool waits);
  void lease_inboxes(const TimerPlan& plan) noexcept;
  void sort_some(Ticks time) noexcept;
  void sort(Timer& timer) noexcept;
  void arm(Timer& timer) noexcept;
  void take_from_store(Timer& timer) noexcept;
  bool disarm(Timer& timer) noexcept;
  void make_ready(Timer& timer) noexcept;
  Context context_for_hooks(Timer& timer) const noexcept;
  void leave_ready(Timer& timer) noexcept;
  std::size_t armed() const noexcept { return stores_[0].size() + stores_[1].size(); }
  std::size_t active() const noexcept { return due_ + in_pool_.size(); }
  void announce_if_at_rest() noexcept;
  bool drained() const noexcept;

  // shutdown.cpp
  void empty_inboxes() noexcept;
  template <class Picks>
  void withdraw_all(Link& out, Picks picks) noexcept;
  void cancel_what_shutdown_ends(Lock& lock);
  void cancel_all(Lock& lock, Link& withdrawn) noexcept;
  const ShutdownGroup* current_group() noexcept;  // takes the lock
  bool admits_from_group() const noexcept;
  bool is_due_in_budget(const Timer& timer) const noexcept;
  void expire_timeouts() noexcept;
  bool has_ended(Lock& lock, Instant& ask_again) noexcept;
  void terminate() noexcept;
  void await_end(Lock& lock);

  // timekeeping.cpp
  void start_alarm(ClockKind kind);
  void ring(ClockKind kind) noexcept;
  void keep_time();
  void watch_wall_clock();
  template <class IsDone>
  void keep_time_until(Lock& lock, IsDone is_done);
  void sleep(Lock& lock, std::size_t just_fired, Instant at_most);

  // dispatch.cpp
  std::size_t dispatch_due(Lock& lock);
  bool collect(ClockKind kind, Ticks limit) noexcept;
  void fire_some(Lock& lock, std::size_t& fired);
  bool hand_over(Lock& lock, std::size_t& fired);

  // catching_up.cpp
  bool run_due_jobs(Lock& lock, Wait wait);
  void set_virtual_alarms() noexcept;
  Ticks time_to_next_locked() noexcept;

  static constexpr std::size_t batch_size = 64;

  // Constant.
  const SchedulerOptions options_;
  const Clock clock_;
  std::unique_ptr<ThreadPool> own_pool_;  // the timekeeper destroys it, last of all
  const std::shared_ptr<Pool> pool_;
  const bool has_own_pool_;

  Atomic<bool> disowned_{false};  // relaxed: it guards no data

  // Thread-safe.
  Inboxes inboxes_;
  RunList in_pool_;
  PendingSet async_runs_;
  const std::shared_ptr<PendingSet> woken_ = std::make_shared<PendingSet>();  // see Serving

  // Guarded by mutex_.
  alignas(false_sharing_range) Mutex mutex_;
  RunState state_ = RunState::running;
  std::int64_t timers_added_ = 0;  // their references are counted in one go, at termination
  std::uint32_t last_sequence_ = 0;
  bool keeps_delayed_;
  bool keeps_periodic_;
  bool was_stopped_ = false;
  bool abandoned_ = false;            // so close() does not wait
  bool timekeeper_stays_on_ = false;  // after termination, for the sake of timeouts
  const ShutdownGroup* group_ = nullptr;
  std::size_t armed_timeouts_ = 0;
  bool pool_was_full_ = false;  // when it last turned a job down; else it lacked a thread or memory
  const ThisThread* dispatcher_ = nullptr;  // who is in dispatch_due()
  Link ready_;                              // due, in order
  Link ready_without_worker_;
  std::size_t due_ = 0;  // the ready ones, and one for each thread that is cancelling a list
  std::uint64_t cancelled_ = 0;
  WaitList watchers_{mutex_};             // waiting for rest, a dispatch or termination
  std::chrono::nanoseconds oversleep_{};  // a running mean
  std::array<Alarm, 2> alarms_;
  std::array<TimerStore, 2> stores_;
};

struct SchedulerAccess {
  static const std::shared_ptr<Timetable>& timetable(const Scheduler& scheduler) {
    return scheduler.timetable_;
  }
};

}  // namespace crewpool::detail
