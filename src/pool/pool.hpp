#pragma once

// A pool as the other layers see it. It holds no logic: pool_parts.hpp lists the parts that do the
// work.

#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/future/detail/job.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include "future/job_of.hpp"
#include "future/pending_set.hpp"
#include "platform/origin.hpp"
#include "platform/wait_list.hpp"
#include "pool/monitor.hpp"
#include "pool/room_waiter.hpp"
#include "pool/state_name.hpp"
#include "pool/wait_for_graph.hpp"
#include "task/retainable.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

class PoolParts;
class WorkerLender;

// Pools and schedulers that shut down together, and take each other's work meanwhile.
struct ShutdownGroup {
  Instant cutoff;  // what is left then gets cancelled
};

// Thread-safe. What has no comment is as on ThreadPool.
class Pool : public PoolQueue, public Retainable<Pool> {
 public:
  static std::shared_ptr<Pool> create(PoolOptions options, ThreadPool& owner);
  virtual ~Pool();

  // ---- New work ----

  void post(Task& task, const TaskOptions& how, ThreadPool& owner);
  bool offer(LazyTask build, Duration timeout, const TaskOptions& how);
  bool would_admit();
  // Gives a task the submitter's context and the decorator's wrapper.
  bool needs_wrapping() const noexcept;
  void wrap(Task& task);
  // For a caller that may race the pool's destructor, and holds a reference. It reports an error.
  bool wrap_unless_shut_down(Task& task) noexcept;
  // For the same kind of caller. A step that the pool will refuse gets only the context.
  void wrap_step(Job& step);
  // A Rejected that says `why`, and describes the pool.
  std::exception_ptr rejection(std::string_view why) noexcept;
  // For an executor on this pool that is about to block its submitter: see WaitForEdge.
  WaitForNode& wait_for_node() noexcept;

  // ---- Work that was accepted earlier ----

  // Admits it, past the capacity if need be. False, leaving `task` alone, only if the pool has
  // drained or can get neither a thread nor memory. The caller holds a reference to the pool.
  bool resume_work(Task& task) noexcept;

  enum class Verdict : std::uintptr_t { queued, new_worker, full, shut_down, no_thread };
  // Offers that wake a worker at their end, or when the lease runs out, rather than one by one.
  struct Batch {
    bool holds_search = false;
  };
  // For a due job, which can wait for room elsewhere. It is built only if it is admitted.
  Verdict offer_accepted(LazyTask build, Batch& batch, const ShutdownGroup* from) noexcept;
  void end_batch(Batch& batch) noexcept;
  // How soon one who waits tries again, when a failed thread start may be all that holds it up.
  static constexpr std::chrono::milliseconds thread_retry{10};
  // Wakes `waiter` once a due job would be admitted. False if the pool lacks threads instead, and
  // the caller must try again by the clock. Either way stop_notifying() must follow.
  bool notify_when_room(WaitList::Waiter& waiter) noexcept;
  void stop_notifying(WaitList::Waiter& waiter) noexcept;

  // ---- Running a task on the calling thread ----

  // Runs `job` like any other task on the calling worker, whose own task is waiting for it.
  void run_while_waiting(Task& job) noexcept;
  // For executors on top of it, which run several tasks in one of the pool's.
  void run_within_task(Task& task) noexcept;
  void run_in_place(Task& task) noexcept;  // the same, but the watchdog sees no new task begin
  // Whether a task that the calling worker submitted as its last act would start at once, on that
  // worker, with no hook or decorator to tell that it had.
  bool would_run_a_child_next() const noexcept;
  bool run_next(Job& step) noexcept;  // as on ExecutorHooks

  // ---- Control ----

  void resize(const PoolLimits& changes);
  void check_limits(const PoolLimits& changes);
  PoolLimits limits();
  std::size_t prestart(std::int64_t most);
  void pause(Task on_quiet);
  void resume();
  void wait_idle();

  enum class Children { refused, accepted };  // of the pool's running tasks
  void shutdown(Children children);
  std::vector<Task> shutdown_now();
  bool await_termination(Instant deadline);
  void close();

  // For shutdown_within(). A pool in a group does not end, and admits tasks from the other members.
  void set_group(const ShutdownGroup* group) noexcept;
  const ShutdownGroup* group() const noexcept;
  static const ShutdownGroup* group_of_this_thread() noexcept;
  // The tasks admitted since it was shut down, if it has nothing to do and expects no step.
  std::optional<std::uint64_t> admissions_if_quiet();
  void abandon() noexcept;  // close() will not wait

  // ---- Readings ----

  const std::string& name() const noexcept { return errors_->pool; }
  const std::shared_ptr<const ErrorSink>& errors() const noexcept { return errors_; }
  CREWPOOL_API RunState state() const noexcept;
  CREWPOOL_API PoolStats stats();
  bool paused() const noexcept;
  // Whether shutdown_now() was called. The state cannot say: every shutdown ends beyond `stop`.
  bool stopped() const noexcept;
  std::stop_token stop_token() const noexcept;
  bool has_backlog() const noexcept;
  bool blocks_when_full() const noexcept;
  bool has_decorator() const noexcept;
  bool has_task_hooks() const noexcept;
  // True also while a worker runs its stop hook and its thread-local destructors.
  bool is_own_thread() const noexcept;
  std::optional<std::size_t> worker_index() const noexcept;
  // Whether it was made before a fork() of which this process is the child.
  bool inherited() const noexcept { return Origin::is_inherited(origin_); }
  // Its ThreadPool has been destroyed.
  void disown() noexcept { disowned_.store(true, relaxed); }
  bool disowned() const noexcept { return disowned_.load(relaxed); }

  // Null without metrics. The last is also null on any thread but a worker of this pool.
  Monitor* monitor() const noexcept { return monitor_.get(); }
  std::shared_ptr<Monitor> shared_monitor() const noexcept { return monitor_; }
  WorkerMonitor* monitor_of_this_thread() const noexcept;

  ExecutorHooks& executor() noexcept;
  PendingSet& pending() noexcept;
  WorkerLender& lender() const noexcept;  // for fork-join

 protected:
  explicit Pool(const PoolOptions& options);

 private:
  PoolParts& parts() const noexcept;
  bool has_nothing_before_a_child() const noexcept;

  void job_stopped(QueuedJob& job, StateWord before) noexcept override;
  void tombstone_lost() noexcept override;
  void run_out_of_turn(Task job) noexcept override;
  void let_free_workers_take(const FutureState& awaited) noexcept override;

  const std::uint8_t origin_ = Origin::current();
  Atomic<bool> disowned_{false};  // relaxed: it guards no data
  const std::shared_ptr<const ErrorSink> errors_;
  const std::shared_ptr<Monitor> monitor_;
};

struct PoolAccess {
  static const std::shared_ptr<Pool>& pool(const ThreadPool& owner) {
    owner.pool();
    return owner.pool_;
  }
};

}  // namespace crewpool::detail
