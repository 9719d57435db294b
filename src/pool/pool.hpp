#pragma once

// The machinery behind ThreadPool. Tasks pass through the queue's two lock-free ends; everything
// else is ordinary code under one lock, and unlock() derives from it what those ends may do.
//
//   submission.cpp   a task's way in: checks, context and decorator
//   admission.cpp    finding it a place: a worker, the queue, or a wait for room
//   delivery.cpp     putting it there
//   refusal.cpp      what becomes of it if there is none
//   worker_loop.cpp  a worker's life: take, search, sleep, leave
//   standing_by.cpp  keeping out of the way of other workers
//   stealing.cpp     lending idle workers to fork-join
//   running.cpp      running one task: context, hooks, errors
//   observing.cpp    telling the monitor of tasks, with PoolOptions::metrics
//   crew.cpp         starting, resizing and joining the threads
//   sweep.cpp        taking tasks out of the middle of the queue
//   lifecycle.cpp    run states, pausing and waiting
//   pool.cpp         the lock, and statistics

#include <crewpool/pool/thread_pool.hpp>

#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include "future/job_of.hpp"
#include "future/paused_queues.hpp"
#include "platform/origin.hpp"
#include "platform/wait_list.hpp"
#include "pool/custom_order.hpp"
#include "pool/drain.hpp"
#include "pool/fork_join/team.hpp"
#include "pool/limits.hpp"
#include "pool/monitor.hpp"
#include "pool/pool_executor.hpp"
#include "pool/remains.hpp"
#include "pool/slot_queue.hpp"
#include "pool/thief_calls.hpp"
#include "pool/worker.hpp"
#include "task/retainable.hpp"

namespace crewpool::detail {

class Pool final : public PoolQueue, public Retainable<Pool> {
 public:
  static std::shared_ptr<Pool> create(PoolOptions options, ThreadPool& owner);
  Pool(PoolOptions options, ThreadPool& owner);

  void post(Task& task, const TaskOptions& how, ThreadPool& owner);
  bool offer(LazyTask build, Duration timeout, const TaskOptions& how);
  // Gives a task the submitter's context and the decorator's wrapper.
  bool needs_dressing(const TaskOptions& how) const noexcept;
  void dress(Task& task, const TaskOptions& how = {});
  void dress(Job& job, const TaskOptions& how = {});
  // For a caller that may race the pool's destructor, and holds a reference. It reports an error.
  bool dress_unless_shut_down(Task& task) noexcept;
  // For the same kind of caller. A step that the pool will refuse gets only the context.
  void dress_step(Job& step);
  // Admits work that was accepted earlier, past the capacity if need be. False, leaving `task`
  // alone, only if the pool has drained or can get neither a thread nor memory. The caller holds
  // a reference to the pool.
  bool resume_work(Task& task) noexcept;
  enum class Fate : std::uintptr_t { queued, own_worker, full, shut_down, no_thread };
  // Offers that wake a worker at their end, or when the lease runs out, rather than one by one.
  struct Burst {
    bool holds_search = false;
  };
  // For accepted work that can wait for room elsewhere. It is built only if it is admitted.
  Fate offer_accepted(LazyTask build, Burst& burst, const ShutdownGroup* from) noexcept;
  void end_burst(Burst& burst) noexcept;
  // A task will come at `time`, microseconds from now. Has a worker awake and looking by then.
  void expect_task(Instant time) noexcept;
  // How soon one who waits tries again, when a failed thread start may be all that holds it up.
  static constexpr std::chrono::milliseconds thread_retry{10};
  // Wakes `bell` once there is room. False if the pool lacks threads instead, and the caller must
  // try again by the clock. Either way stop_ringing() must follow.
  bool ring_when_room(WaitList::Waiter& bell) noexcept;
  void stop_ringing(WaitList::Waiter& bell) noexcept;
  // Runs `job` like any other task on the calling worker, whose own task is waiting for it.
  void run_while_waiting(Task& job) noexcept;

  // For executors on top of it, which run several tasks in one of the pool's.
  bool would_admit();
  void run_within_task(Task& task) noexcept;
  void run_in_place(Task& task) noexcept;  // the same, but the watchdog sees no new task begin
  // By shutdown_now(). The state cannot say: it goes past `stop` after any kind of shutdown.
  bool stopped() const noexcept { return stop_.stop_requested(); }
  std::stop_token stop_token() const noexcept { return stop_.get_token(); }
  // Whether a task that the calling worker submitted as its last act would start at once, on that
  // worker, with no hook or decorator to tell that it had.
  bool would_run_a_child_next() const noexcept;
  bool has_backlog() const noexcept { return queue_.has_entries(); }
  bool paused() const noexcept { return paused_.load(relaxed); }
  bool blocks_when_full() const noexcept {
    return options_.when_full == WhenFull::block && !options_.on_rejected;
  }

  // All that fork-join asks of a pool. The last four are for a worker inside Team::steal().
  Team& team();  // made at the first call, which may throw std::bad_alloc
  // Has a worker call Team::steal() once one is free. False if the pool has none and can start
  // none.
  bool call_thief(Urgency urgency) noexcept;
  // Counts the worker as busy. False if it must not start anything but a queued task.
  bool begin_stealing() noexcept;
  // Between pieces a worker is all but free, like one that has just settled a future.
  static void set_between_pieces(bool between) noexcept;
  void end_stealing() noexcept;
  bool needs_worker_back() const noexcept;

  void resize(const PoolLimits& changes);
  PoolLimits limits();
  std::size_t prestart(std::int64_t most);
  void pause(Task on_quiet);
  void resume();
  void wait_idle();

  void shutdown(Drain::Children children);
  std::vector<Task> shutdown_now();
  bool await_termination(Instant deadline);
  void close();

  // For shutdown_within(). In a group it does not end, and admits the tasks of its fellows.
  void set_group(const ShutdownGroup* group) noexcept;
  const ShutdownGroup* group() const noexcept { return drain_.group(); }
  static const ShutdownGroup* group_of_this_thread() noexcept {
    return this_thread.pool != nullptr ? static_cast<Pool*>(this_thread.pool)->group() : nullptr;
  }
  // The tasks admitted since it was shut down, if it has nothing to do and expects no step.
  std::optional<std::uint64_t> admissions_if_quiet();
  void abandon() noexcept { abandoned_.store(true, relaxed); }  // close() will not wait

  ExecutorHooks& executor() noexcept { return executor_; }
  PendingSet& pending() noexcept { return drain_.pending(); }

  const std::string& name() const noexcept { return errors_->pool; }
  const std::shared_ptr<const ErrorSink>& errors() const noexcept { return errors_; }
  RunState state() const noexcept { return state_.load(acquire); }  // pairs with advance_to()
  CREWPOOL_API PoolStats stats();
  std::exception_ptr rejection(std::string_view why) noexcept;
  bool inherited() const noexcept { return Origin::is_inherited(origin_); }
  bool has_decorator() const noexcept { return static_cast<bool>(options_.decorator); }
  bool has_task_hooks() const noexcept { return has_task_hooks_; }
  bool is_own_thread() const noexcept { return crew_of_this_thread == this; }

  // Null without metrics, and the second on any thread but a worker of this pool.
  Monitor* monitor() const noexcept { return monitor_.get(); }
  std::shared_ptr<Monitor> shared_monitor() const noexcept { return monitor_; }
  WorkerMonitor* monitor_of_this_thread() const noexcept {
    return monitor_ && this_thread.pool == this ? this_worker->monitor.get() : nullptr;
  }
  // Its ThreadPool has been destroyed.
  void disown() noexcept { disowned_.store(true, relaxed); }
  bool disowned() const noexcept { return disowned_.load(relaxed); }

  void lock() noexcept { mutex_.lock(); }
  void unlock() noexcept;

 private:
  using Lock = std::unique_lock<Pool>;

  // Where an admitted task goes, or why there is no such place.
  struct Place {
    Slot* slot = nullptr;
    std::uintptr_t must_wake = false;  // as in SlotQueue::Claim, there is no padding
    Fate fate = Fate::shut_down;
  };
  // How much a submitter wants a place.
  struct Plea {
    Instant wait_until = long_ago;
    bool past_capacity = false;
    bool was_accepted = false;  // so a shutdown does not refuse it
  };

  // admission.cpp
  Place admit_on_lease() noexcept;
  Place admit(const Plea& plea);
  Place admit(Lock& lock, Plea plea);
  bool admits(const Plea& plea) const noexcept;
  void count_admission() noexcept;
  bool admits_caller() const noexcept { return admits(Plea{}); }
  bool wants_thread(bool has_room) const noexcept;
  Slot* grow(Lock& lock, bool& may_grow_again);
  Place enqueue();
  Place overflow();
  bool stays_full() const noexcept;
  void wait_for_room(Lock& lock, Instant deadline, bool may_start_thread);

  // delivery.cpp
  void deliver(Place place, Task& task, const TaskOptions& how);
  void fill(Place place, Task& task, int priority);
  void fill_in_custom_order(Slot* slot, bool must_wake, Task& task, int priority);
  void publish(Place place, Task&& task) noexcept;
  void publish_and_wake(Slot& slot, Task&& task) noexcept;
  void forfeit(Place place) noexcept;

  // submission.cpp
  bool needs_attention(const TaskOptions& how) const noexcept;
  bool keeps_name_inside(const TaskOptions& how) const noexcept;
  void post_attended(Task& task, const TaskOptions& how, ThreadPool& owner);
  void post_without_lease(Task& task, const TaskOptions& how, ThreadPool& owner);
  void check(const TaskOptions& how) const;
  Task dressed(Task task, const TaskOptions& how, Job* job = nullptr);
  Task with_deadline(Task task, Duration patience, Job* job);
  Plea plea_until(Instant deadline) const noexcept;
  template <class Dress>
  bool while_decorator_lasts(const Plea& plea, Dress dress);

  // refusal.cpp
  void refuse(Task& task, Fate fate, const TaskOptions& how, ThreadPool& owner);
  bool displace_oldest(Task& task, const TaskOptions& how);
  void discard(Task& task, std::string_view why);
  std::string reason_for(Fate fate);

  // worker_loop.cpp
  void work(Worker& self);
  Slot* next_slot(Worker& self);
  bool search(Worker& self);
  bool take_or_sleep(Worker& self, Slot*& taken);
  bool sleep(Lock& lock, Worker& self);
  bool await_steps(Lock& lock, Worker& self);
  bool must_leave() const noexcept;
  bool may_retire() const noexcept;
  void hand_search_on() noexcept;

  // standing_by.cpp
  enum class FirstLook { short_one, long_one };
  void step_back(Worker& self);
  Restraint::Trial stand_by(Worker& self, FirstLook first,
                            Restraint::Span pace = Restraint::tiny_task);

  // stealing.cpp
  bool wants_thief() const noexcept { return thief_calls_.has(Urgency::now); }
  void answer_thief_call(Lock& lock, Worker& self);
  void provide_for_thieves(Lock& lock) noexcept;
  void start_thief(Lock& lock) noexcept;
  std::size_t fork_width() const noexcept;

  // running.cpp
  void run_entry(Worker& self, Task& entry);
  void run_first(Worker& self, Task& first);
  void skip_tombstone(Worker& self, Task& entry) noexcept;
  void run(Worker& self, Task& task);
  bool run_bare(Task& task);
  bool run_attended(Worker& self, Task& task);
  bool run_with_hooks(Task& task);
  void run_on_caller(Task& task) noexcept;
  void run_out_of_turn(Task job) noexcept override;
  template <class Body>
  std::exception_ptr attempt(Body&& body);
  void report_from_task(const std::exception_ptr& error) noexcept;
  void call_hook(const std::function<void()>& hook);

  // observing.cpp
  void issue_ticket(Place place, Task& task, std::string_view name) noexcept;
  static Task with_name(Task task, std::string_view name);
  bool run_observed(Worker& self, Task& task);

  // crew.cpp
  Slot* start_worker(Lock& lock, bool idle);
  bool start_idle_worker(Lock& lock);
  std::size_t start_core_workers(Lock& lock, std::int64_t most);
  Worker* spawn(std::uint64_t number, std::string& failure) noexcept;
  void live(Worker& self);
  void leave(Worker& self) noexcept;
  void join_all();

  // sweep.cpp
  struct Swept {
    std::int64_t tasks = 0;
    std::int64_t tombstones = 0;
  };
  template <class Judge>
  void sweep(Lock& lock, Judge judge);
  bool dequeue(Task& entry) noexcept;
  void job_stopped(QueuedJob& job, StateWord before) noexcept override;
  void tombstone_lost() noexcept override;
  void bury(Lock& lock, Remains& remains) noexcept;
  bool evict_oldest(Lock& lock, Task& victim, Remains& remains);
  void drain(Lock& lock, std::vector<Task>& tasks, Remains& remains);

  // lifecycle.cpp
  void advance_to(RunState state) noexcept;
  void set_paused(bool paused) noexcept;
  bool call_if_quiet(Lock& lock) noexcept;
  void terminate_if_done(Lock& lock) noexcept;
  void refuse_own_thread(const char* call) const;

  // pool.cpp
  std::int64_t threads_or_starting() const noexcept { return threads_ + starting_; }
  bool tasks_may_start() const noexcept;
  std::int64_t backlog() const noexcept;
  std::int64_t room() const noexcept { return limits_.capacity - backlog(); }
  bool at_rest() const noexcept;
  struct Endings {
    bool any = false;
    bool any_unhindered = false;
    std::uint64_t completed = 0;
  };
  Endings endings() const noexcept;
  void await_finishing_workers(Lock& lock);

  // Stays set while the thread runs its stop hook and its thread-local destructors.
  static inline constinit thread_local const Pool* crew_of_this_thread = nullptr;
  static inline constinit thread_local Worker* this_worker = nullptr;
  static inline constinit thread_local bool is_canceller = false;

  // Constant.
  const std::uint8_t origin_ = Origin::current();
  const PoolOptions options_;
  const std::unique_ptr<CustomOrder> order_;
  const std::shared_ptr<const ErrorSink> errors_;
  const std::shared_ptr<Monitor> monitor_;
  const std::unique_ptr<TicketOffice> tickets_;  // only with a monitor
  const bool has_task_hooks_;
  // One test at each end of the queue stands for all the options that a plain task does without.
  const bool attends_submissions_;
  const bool attends_runs_;
  PoolExecutor executor_;

  // Written under mutex_, and read by anyone. They change rarely, so they lie with the constants.
  Atomic<RunState> state_{RunState::running};
  Atomic<bool> paused_{false};  // relaxed: without the lock it is only a hint

  // Thread-safe.
  SlotQueue queue_;
  std::stop_source stop_;
  Atomic<std::uint64_t> rejected_{0};  // these three are relaxed: they guard no data
  Atomic<std::uint64_t> ran_on_caller_{0};
  Atomic<std::uint64_t> expired_{0};
  Atomic<std::uint64_t> cancels_ended_{0};  // of the cancelled jobs, those whose captures are gone
  Atomic<bool> disowned_{false};            // relaxed: it guards no data
  Atomic<bool> abandoned_{false};           // the same
  Atomic<std::int64_t> awake_{0};           // relaxed: a hint of how many workers are not asleep
  Atomic<Instant> task_expected_by_{long_ago};  // relaxed: a hint of how long to spin
  // Threads in while_decorator_lasts(), and whether the pool waits only for them to terminate.
  Atomic<std::uint32_t> decorating_{0};
  static constexpr std::uint32_t decorators_awaited = 1U << 31U;
  std::mutex join_mutex_;
  Atomic<Team*> published_team_{nullptr};

  // Guarded by mutex_.
  alignas(false_sharing_range) Mutex mutex_;
  Limits limits_;
  PausedQueue paused_entry_{static_cast<const JobQueue*>(this)};
  bool sweeping_ = false;

  std::int64_t starting_ = 0;  // being started, which may yet fail
  std::int64_t threads_ = 0;   // taking tasks
  std::int64_t leaving_ = 0;   // running their stop hook
  Link workers_;
  std::unique_ptr<os::Thread> last_to_leave_;

  // Entries that stand for no task. The taker of an entry may come before its canceller, so this
  // can be negative for a moment; the pool does not terminate until it is zero.
  std::int64_t tombstones_ = 0;

  WaitList sleepers_{mutex_};      // workers with nothing to do
  WaitList blocked_{mutex_};       // submitters waiting for room
  WaitList idle_waiters_{mutex_};  // callers of wait_idle
  WaitList watchers_{mutex_};      // waiting for a thread start, a sweep or the pool to end
  std::list<Task> on_quiet_;       // a list: splicing moves no task under the lock

  ThiefCalls thief_calls_;
  std::unique_ptr<Team> team_;

  std::string start_failure_;  // why the last thread start failed
  PoolStats totals_{};         // without the tallies of live workers
  std::uint64_t threads_named_ = 0;
  std::shared_ptr<Pool> self_;  // until it terminates
  Drain drain_;
};

// Turns an entry of the queue into the task to run. False if it is a tombstone.
inline bool Pool::dequeue(Task& entry) noexcept {
  if (!entry && order_) entry = order_->redeem();
  JobRef* job = job_of(entry);
  return job != nullptr ? job->leave_queue(JobRef::Next::run) : static_cast<bool>(entry);
}

struct PoolAccess {
  static const std::shared_ptr<Pool>& pool(const ThreadPool& owner) {
    owner.pool();
    return owner.pool_;
  }
};

}  // namespace crewpool::detail
