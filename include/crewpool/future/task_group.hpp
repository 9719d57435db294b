#pragma once

#include <crewpool/future/detail/call_job.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/options.hpp>

#include <type_traits>
#include <utility>

namespace crewpool {

namespace detail {
class Group;
}

/// Tasks that end together. The first exception cancels the rest, and the group's scope never exits
/// while a member runs, so members may use the locals declared before it. Groups can nest: a worker
/// that waits runs the group's queued members itself.
///
/// spawn() and cancel() are thread-safe, and members may call them. One thread that is not a member
/// may wait.
class CREWPOOL_API TaskGroup {
 public:
  /// The executor must outlive it.
  template <Executor E>
  explicit TaskGroup(E& executor) : TaskGroup(detail::ExecutorAccess::hooks(executor)) {}

  /// Waits for the members, and cancels them first if an exception is on its way out. An exception
  /// that wait() has not thrown goes to `on_error`.
  ~TaskGroup();

  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  /// Submits a member, as ThreadPool::submit does. A cancelled group drops it. One that returns a
  /// Future ends when that settles. Only a pool looks at `options`.
  template <Callable F>
  void spawn(F&& body, const TaskOptions& options = {}) {
    detail::require_body(body);
    if (is_cancelled()) return;
    Future<detail::BodyValue<F>> member;
    executor_->submit(make_member(std::forward<F>(body), member), options);
    add(member, detail::IsFuture<ResultOf<std::decay_t<F>>>);
  }

  /// The same, as ThreadPool::try_submit does.
  template <Callable F>
  bool try_spawn(F&& body, const TaskOptions& options = {}) {
    detail::require_body(body);
    Future<detail::BodyValue<F>> member;
    const auto build = [&] { return make_member(std::forward<F>(body), member); };
    if (is_cancelled() || !executor_->try_submit(detail::LazyTask(&build), options)) return false;
    add(member, detail::IsFuture<ResultOf<std::decay_t<F>>>);
    return true;
  }

  /// Waits until no member runs. Then throws the first exception, or Cancelled if the group or any
  /// member was cancelled. The group can be used again afterwards. Cancelling the calling task
  /// cancels the group.
  void wait();

  /// The same without holding a thread. Cancelling the future cancels the group.
  Future<void> join();

  /// Drops the members that have not started, and asks the running ones to stop.
  void cancel() noexcept;

  /// @cond MISUSE
  void spawn(detail::BadBody<>, ...);
  void try_spawn(detail::BadBody<>, ...);
  /// @endcond

 private:
  explicit TaskGroup(detail::Ref<detail::ExecutorHooks> executor);

  template <class F, class T>
  Task make_member(F&& body, Future<T>& member) {
    using Hooks = detail::Ref<detail::ExecutorHooks>;
    return detail::make_job<detail::ExecutorJob>(
        std::forward<F>(body), member, is_pool_ ? Hooks() : detail::another_ref(*executor_));
  }
  bool is_cancelled() const noexcept;
  // If it throws, the member has been cancelled and has finished.
  void add(FutureBase& member, bool is_async);

  const detail::Ref<detail::ExecutorHooks> executor_;
  const bool is_pool_;
  const detail::Ref<detail::Group> members_;

  const int exceptions_before_;
};

}  // namespace crewpool
