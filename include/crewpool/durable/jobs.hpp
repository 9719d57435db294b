// One replica's side of a job store. <crewpool/durable/sqlite.hpp> and postgres.hpp include this.
#pragma once

#include <crewpool/cron.hpp>
#include <crewpool/durable/handler.hpp>
#include <crewpool/durable/job.hpp>
#include <crewpool/durable/store.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace crewpool::durable {

/// Carries what is current at an enqueue, such as a span, to the job's handler in any process. A
/// plain value, whose functions run on many threads at once. Either may be unset.
struct Propagator {
  /// Called by each enqueue, on its thread. Gives NewJob::context.
  std::function<std::string()> inject{};
  /// Called before each handler, on its thread, with Job::context. Its result is destroyed there
  /// once the handler returns or first suspends, so it can be a ContextLocal's scope.
  std::function<std::shared_ptr<void>(const std::string&)> extract{};
};

/// How to make a Jobs. A plain value, which the constructor checks.
struct JobsOptions {
  /// How long the jobs of a silent replica wait before others take them. It is renewed three times
  /// in that span, so it does not limit how long a job may run.
  Duration lease = std::chrono::seconds(30);
  /// How often an idle replica looks for jobs that nobody told it of.
  Duration poll_interval = std::chrono::seconds(1);
  /// The most handlers in progress here. Unset: the pool's `max_threads`. Raise it for async ones.
  std::optional<std::size_t> concurrency{};
  /// The jobs that may wait to be committed.
  std::size_t enqueue_capacity = 65'536;
  /// The bytes of payloads, keys and contexts that may wait to be committed.
  std::size_t enqueue_bytes = std::size_t{64} << 20;
  /// Gets a JobFailed for each failed run, and a StoreError when the database starts to fail and
  /// each minute while that lasts. It also gets the StoreError of an enqueue whose future is
  /// dropped unread. Runs on many threads at once. Unset: one line on stderr.
  std::function<void(std::exception_ptr)> on_error{};
  /// Carries context from an enqueue to its handler.
  Propagator propagator{};
};

/// A run of a job failed. The message names the job, the attempt and the cause.
struct CREWPOOL_ADDON_API JobFailed : std::runtime_error {
  using runtime_error::runtime_error;
};

/// What one Jobs has done. A plain value.
struct JobsStats {
  std::size_t uncommitted;     ///< Enqueued jobs that wait to be committed.
  std::size_t prefetched;      ///< Claimed jobs that have not started.
  std::size_t running;         ///< Handlers in progress.
  std::uint64_t enqueued;      ///< Jobs that it has inserted.
  std::uint64_t succeeded;     ///< Runs that succeeded.
  std::uint64_t failed;        ///< Runs that failed, and jobs that it found dead of crashes.
  std::uint64_t leases_lost;   ///< Claims whose lease ran out, or that were taken over.
  std::uint64_t store_errors;  ///< Requests to the database that failed.
};

/// Enqueues jobs, and runs those that it has handlers for on a pool.
///
/// A job runs at least once. After a crash or a lost connection it may run again, so its handler
/// must be safe to repeat. A handler fails by throwing. One that takes a std::stop_token and
/// returns after a stop request has not succeeded, since it may have stopped early.
///
/// Every call is thread-safe, and a bad argument throws std::invalid_argument. In the child of a
/// fork, an inherited Jobs can be destroyed, and any other call throws std::logic_error.
class CREWPOOL_ADDON_API Jobs {
 public:
  /// `pool` must outlive it.
  Jobs(const Store& store, ThreadPool& pool, JobsOptions options = {});
  /// Finishes what runs, stores the outcomes, and gives back what had not started. It gives up on a
  /// database that fails for a whole lease. In one of its own handlers, or after a
  /// shutdown_within() that returned false, it does not wait.
  ~Jobs();

  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;

  /// Runs the jobs of this name with `handler`, on many threads at once. Throws std::logic_error
  /// after start().
  template <Handler F>
  void handle(std::string name, F handler, HandlerOptions options = {}) {
    add(std::move(name), std::nullopt, detail::erase_handler(std::move(handler)),
        {.handler = options});
  }
  /// Runs `handler` at each instant of `cron`, on one replica. The replica that started last
  /// decides the expression. Throws std::logic_error after start().
  template <Handler F>
  void schedule(std::string name, const Cron& cron, F handler, ScheduleOptions options = {}) {
    add(std::move(name), cron, detail::erase_handler(std::move(handler)), options);
  }
  /// Stores the schedules and starts to claim jobs. A process that only enqueues never calls it.
  /// After a StoreError it can be called again; after success or shutdown that is a
  /// std::logic_error.
  void start();

  /// Settles once the job is committed, and waits out an outage. It fails with StoreError if the
  /// database refuses the job. Blocks while `enqueue_capacity` or `enqueue_bytes` is used up.
  /// Cancelling the future drops a job that has not been sent yet.
  Future<Enqueued> enqueue(NewJob job);
  /// Never waits for room. When empty, `job` is not moved from, but may have got its context.
  std::optional<Future<Enqueued>> try_enqueue(NewJob&& job);
  /// As enqueue() for each, in fewer commits. A job beyond the limits fails only its own future.
  std::vector<Future<Enqueued>> enqueue_all(std::vector<NewJob> jobs);

  /// Waits until what was enqueued here is committed, no due job is left for this replica, and
  /// every outcome is stored. False after `timeout`. Throws std::logic_error in its own handlers.
  bool wait_idle(Duration timeout = Duration::never());

  /// Stops claiming, gives back what has not started, and lets the rest finish. Enqueueing goes on
  /// working. Does not wait.
  void shutdown();
  /// Also asks running handlers to stop. Those that do lose no attempt. Does not wait.
  void shutdown_now();
  /// True once it is shut down, its handlers have ended, and their outcomes and what was enqueued
  /// are stored. Throws std::logic_error in its own handlers.
  bool await_termination(Duration timeout);
  /// For shutdown_within(): the destructor is to leave what has not ended to another thread.
  void crewpool_abandon() noexcept;

  /// The store that it was given.
  const Store& store() const noexcept { return store_; }
  /// Its counts, exact when it is idle.
  JobsStats stats() const;

 private:
  class CREWPOOL_HIDDEN Replica;

  void add(std::string name, const std::optional<Cron>& cron, detail::AnyHandler handler,
           const ScheduleOptions& options);
  Replica& replica() const;

  Store store_;
  std::unique_ptr<Replica> replica_;
  std::atomic<bool> abandoned_ = false;  // relaxed: every call happens before the destructor
};

}  // namespace crewpool::durable
