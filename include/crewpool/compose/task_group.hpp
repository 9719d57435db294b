#pragma once

#include <crewpool/compose/input.hpp>
#include <crewpool/compose/watchlist.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <type_traits>
#include <utility>

namespace crewpool {

/// Tasks that end together. The first exception cancels the rest, and the group's scope never exits
/// while a member runs, so members may use the locals declared before it. Groups can nest: a worker
/// that waits runs the group's queued members itself.
///
/// spawn() and cancel() are thread-safe, and members may call them. One thread that is not a member
/// may wait.
class CREWPOOL_API TaskGroup {
 public:
  /// The pool must outlive it.
  explicit TaskGroup(ThreadPool& pool);
  /// Waits for the members, and cancels them first if an exception is on its way out. An exception
  /// that wait() has not thrown goes to `on_error`.
  ~TaskGroup();

  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  /// Submits a member, as ThreadPool::submit does. A cancelled group drops it. A body that returns
  /// a Future, as a coroutine does, would outlive the group, and does not compile: use when_all().
  template <Callable F>
  void spawn(F&& body, const TaskOptions& options = {}) {
    if (!members_.cancelling()) add(pool_.submit(std::forward<F>(body), options));
  }
  /// The same, as ThreadPool::try_submit does.
  template <Callable F>
  bool try_spawn(F&& body, const TaskOptions& options = {}) {
    if (members_.cancelling()) return false;
    auto future = pool_.try_submit(std::forward<F>(body), options);
    if (future) add(std::move(*future));
    return future.has_value();
  }

  /// Waits until no member runs. Then throws the first exception, or Cancelled if the group or any
  /// member was cancelled. The group can be used again afterwards.
  void wait();
  /// Drops the members that have not started, and asks the running ones to stop.
  void cancel() noexcept { members_.cancel_all(); }

  /// @cond MISUSE
  template <Callable F>
    requires detail::AnyFuture<ResultOf<std::decay_t<F>>>
  void spawn(F&&, const TaskOptions& = {}) = delete;  // would not wait for a future
  template <Callable F>
    requires detail::AnyFuture<ResultOf<std::decay_t<F>>>
  bool try_spawn(F&&, const TaskOptions& = {}) = delete;  // would not wait for a future
  void spawn(detail::BadBody<>, ...);
  void try_spawn(detail::BadBody<>, ...);
  /// @endcond

 private:
  void add(FutureBase&& member) { members_.add(detail::FutureAccess::take_state(member)); }
  detail::Ref<detail::FutureState> join();

  ThreadPool& pool_;
  detail::Watchlist members_{detail::Watchlist::Mode::stop_at_failure};
  const int exceptions_before_;
};

}  // namespace crewpool
