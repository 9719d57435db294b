#pragma once

#include <crewpool/future/detail/call_job.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/platform/cpus.hpp>
#include <crewpool/platform/duration.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/pool/options.hpp>
#include <crewpool/pool/stats.hpp>
#include <crewpool/task/task.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace crewpool {

namespace detail {

class Pool;
class PoolExecutor;
struct PoolAccess;

}  // namespace detail

/// An elastic pool of threads with a bounded queue.
///
/// Every call is thread-safe, and may come from the pool's own tasks unless it says otherwise. Bad
/// options, limits and empty tasks throw std::invalid_argument and change nothing. In the child of
/// a fork, an inherited pool can be destroyed, and any other call but name() throws
/// std::logic_error.
class CREWPOOL_API ThreadPool {
 public:
  /// A fixed pool of available_cpus() threads.
  ThreadPool();
  /// A fixed pool of `threads` threads.
  explicit ThreadPool(std::size_t threads);
  /// A pool as the options describe it.
  explicit ThreadPool(PoolOptions options);
  /// Calls close().
  ~ThreadPool();

  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Runs `body` on a worker. Its exception goes to `on_error`. A full pool follows `when_full`.
  /// After shutdown this throws Rejected, or drops the task under the two discard policies.
  template <Callable F>
  void execute(F&& body, const TaskOptions& options = {}) {
    post(Task(detail::OneShot{}, std::forward<F>(body)), options);
  }

  /// As execute(), but its result or exception goes to the future.
  template <Callable F>
  Future<detail::BodyValue<F>> submit(F&& body) {
    return submit_as<detail::QueuedJob>(std::forward<F>(body), {});
  }
  /// The same, with options.
  template <Callable F>
  Future<detail::BodyValue<F>> submit(F&& body, const TaskOptions& options) {
    return submit_as<detail::PriorityJob>(std::forward<F>(body), options);
  }

  /// Never waits for room, and ignores `when_full`. When false, `body` is not moved from.
  template <Callable F>
  bool try_execute(F&& body, const TaskOptions& options = {}) {
    return try_execute_for(Duration::zero(), std::forward<F>(body), options);
  }

  /// Waits at most `timeout` for room. When false, `body` is not moved from.
  template <Callable F>
  bool try_execute_for(Duration timeout, F&& body, const TaskOptions& options = {}) {
    detail::require_body(body);
    const auto build = [&] { return Task(detail::OneShot{}, std::forward<F>(body)); };
    return offer(detail::LazyTask(&build), timeout, options);
  }

  /// Never waits for room, and ignores `when_full`. When empty, `body` is not moved from.
  template <Callable F>
  std::optional<Future<detail::BodyValue<F>>> try_submit(F&& body,
                                                         const TaskOptions& options = {}) {
    return try_submit_for(Duration::zero(), std::forward<F>(body), options);
  }

  /// Waits at most `timeout` for room. When empty, `body` is not moved from.
  template <Callable F>
  std::optional<Future<detail::BodyValue<F>>> try_submit_for(Duration timeout, F&& body,
                                                             const TaskOptions& options = {}) {
    detail::require_body(body);
    Future<detail::BodyValue<F>> future;
    const auto build = [&] {
      return detail::make_job<detail::PriorityJob>(std::forward<F>(body), future);
    };
    if (!offer(detail::LazyTask(&build), timeout, options)) return std::nullopt;
    return future;
  }

  /// Changes any set of limits at once, or none if the result would be invalid. It interrupts no
  /// task and drops nothing that is queued.
  void resize(PoolLimits limits);
  /// Throws what resize() would throw for these, and changes nothing.
  void check_limits(const PoolLimits& limits) const;
  /// The limits in force, with every field set.
  PoolLimits limits() const;

  /// Starts the core threads that are missing, and returns how many it started.
  std::size_t prestart();
  /// Starts one core thread. False if none is missing or it could not be started.
  bool prestart_one();

  /// Lets running tasks finish and starts no others. Submissions are still admitted.
  void pause();
  /// Also calls `on_quiet` once nothing runs. It is dropped if the pool resumes before that.
  void pause(Task on_quiet);
  /// Ends a pause, if there is one.
  void resume();

  /// Waits until nothing is queued or running. The pool stays usable. Throws std::logic_error on
  /// one of its own workers.
  void wait_idle();

  /// Refuses new work, also from running tasks, and finishes what it has accepted, with the
  /// continuations and coroutines that follow from it. Does not wait.
  void shutdown();
  /// Refuses new work, asks running tasks to stop, and hands back the queued ones in order.
  /// Destroying one of those unrun cancels its future. Does not wait.
  std::vector<Task> shutdown_now();
  /// True once terminated. Throws std::logic_error on one of the pool's own workers.
  bool await_termination(Duration timeout);
  /// Refuses outside work, finishes what it has accepted and whatever that submits, and joins every
  /// thread. On one of the pool's own workers it does not wait, and the work still gets done.
  void close();

  /// That of its PoolOptions. Never throws.
  const std::string& name() const noexcept;
  /// The calling worker's index, or nothing on any other thread and in `on_thread_stop`. No two
  /// workers have the same at once, and all are below the highest `max_threads` that it has had.
  std::optional<std::size_t> worker_index() const;
  /// How far it is on the way to termination.
  RunState state() const;
  /// Its counts, exact when it is at rest.
  PoolStats stats() const;

  /// @cond MISUSE
  void execute(detail::BadBody<>, ...);
  void submit(detail::BadBody<>, ...);
  void try_execute(detail::BadBody<>, ...);
  void try_submit(detail::BadBody<>, ...);
  void try_execute_for(Duration, detail::BadBody<>, ...);
  void try_submit_for(Duration, detail::BadBody<>, ...);
  /// @endcond

 private:
  friend class detail::PoolExecutor;
  friend struct detail::ExecutorAccess;
  friend struct detail::PoolAccess;

  template <class Job, class F>
  Future<detail::BodyValue<F>> submit_as(F&& body, const TaskOptions& options) {
    detail::require_body(body);
    Future<detail::BodyValue<F>> future;
    post(detail::make_job<Job>(std::forward<F>(body), future), options);
    return future;
  }

  void post(Task&& task, const TaskOptions& options);
  bool offer(detail::LazyTask build, Duration timeout, const TaskOptions& options);
  detail::Pool& pool() const;
  detail::Ref<detail::ExecutorHooks> crewpool_hooks() const;

  // Shared with the workers, so that a task can destroy this object.
  std::shared_ptr<detail::Pool> pool_;
};

}  // namespace crewpool
