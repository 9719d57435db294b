#pragma once

#include <crewpool/platform/duration.hpp>
#include <crewpool/pool/task_queue.hpp>
#include <crewpool/task/options.hpp>
#include <crewpool/task/task.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace crewpool {

class ThreadPool;

/// What a pool at its core size tries first when no worker is free.
enum class Growth {
  queue_first,   ///< Queue the task; add a thread only when the queue is full.
  threads_first  ///< Add a thread; queue the task only at `max_threads`.
};

/// What `execute` and `submit` do when threads and queue are both at their limits.
enum class WhenFull {
  block,          ///< Wait for room. A worker whose wait would deadlock goes past the capacity.
  reject,         ///< Throw Rejected.
  caller_runs,    ///< Run the task on the submitter, without hooks.
  discard,        ///< Drop the task. Its future throws Rejected.
  discard_oldest  ///< Drop the task that has waited longest, and queue the new one.
};

/// No limit, for `queue_capacity` and `max_threads`.
inline constexpr std::size_t unbounded = SIZE_MAX;
/// The largest thread count that can be asked for.
inline constexpr std::size_t thread_limit = 1'000'000;
/// The bytes of a task's name that are kept. The cut falls between two UTF-8 characters.
inline constexpr std::size_t task_name_limit = 95;

/// How to make a ThreadPool. A plain value, which the constructor checks.
///
/// Callbacks run on many threads at once, and never under a lock of the library.
struct PoolOptions {
  /// Threads are called `<name>-<n>`, and messages name the pool.
  std::string name = "crewpool";
  /// Threads kept while idle. Unset: available_cpus(), at most `max_threads`.
  std::optional<std::size_t> core_threads{};
  /// Unset: `core_threads`, at least 1.
  std::optional<std::size_t> max_threads{};
  /// Tasks that may wait for a worker. 0 is direct hand-off.
  std::size_t queue_capacity = 65'536;
  /// How long a thread beyond the core may idle before it leaves.
  Duration keep_alive = std::chrono::seconds(60);
  /// Lets core threads leave too. Needs a positive `keep_alive`.
  bool core_timeout = false;
  /// Starts the core threads at construction, not at the first submissions.
  bool prestart = false;
  /// What to try first at the core size, when no worker is free.
  Growth growth = Growth::queue_first;
  /// What to do when threads and queue are both at their limits.
  WhenFull when_full = WhenFull::block;
  /// Wraps each task once, on the submitter. The wrapper runs on the worker. The `try_` calls
  /// decorate a task that already has its place, so this must not wait for the pool or end it.
  std::function<Task(Task)> decorator{};
  /// Gets each exception that nobody else will see. Unset: one line on stderr.
  std::function<void(std::exception_ptr)> on_error{};

  /// Replaces `when_full`. Gets each task that the pool refuses, full or shut down, on its
  /// submitter.
  std::function<void(Task, ThreadPool&)> on_rejected{};
  /// Decides which queued task starts next. Unset: the oldest. Each pool needs its own.
  std::shared_ptr<TaskQueue> queue{};
  /// Starts a thread that calls the given function. To fail, throw or return an empty thread.
  /// It must not submit to this pool, end it or wait for it.
  std::function<std::thread(std::function<void()>)> thread_factory{};
  /// Bytes of stack for each thread. 0 is the system's default. Not with `thread_factory`.
  std::size_t stack_size = 0;
  /// Workers block every asynchronous signal, and so do the processes that they start. Otherwise
  /// they block SIGPIPE, and what the thread that constructed the pool blocked.
  bool block_signals = false;
  /// An exception from a bare task or a hook calls std::terminate at its throw site.
  bool terminate_on_error = false;

  /// On the worker, in the task's context. If it throws, the task and `after_task` are skipped.
  std::function<void()> before_task{};
  /// Gets a bare task's exception, or null. That of a submitted task goes only to its future.
  std::function<void(std::exception_ptr)> after_task{};
  /// On each worker, before its first task.
  std::function<void()> on_thread_start{};
  /// On each worker, as it leaves.
  std::function<void()> on_thread_stop{};
  /// Runs once, after the last worker has left and before `await_termination` returns.
  std::function<void()> on_terminated{};

  /// Times the tasks and tracks what each worker is running, for histograms, dumps, a Watchdog and
  /// a TraceRecorder.
  bool metrics = false;
};

/// For ThreadPool::resize. An unset field keeps its value. A plain value.
struct PoolLimits {
  std::optional<std::size_t> core_threads{};    ///< As PoolOptions::core_threads.
  std::optional<std::size_t> max_threads{};     ///< As PoolOptions::max_threads.
  std::optional<std::size_t> queue_capacity{};  ///< As PoolOptions::queue_capacity.
  std::optional<Duration> keep_alive{};         ///< As PoolOptions::keep_alive.
  std::optional<bool> core_timeout{};           ///< As PoolOptions::core_timeout.
};

}  // namespace crewpool
