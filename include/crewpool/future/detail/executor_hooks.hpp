#pragma once

// An executor, as the steps that go to it see it. The library's own executors implement this
// themselves, so that a step stays safe once they are gone. Any other gets a UserExecutor.

#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/executor.hpp>
#include <crewpool/task/options.hpp>

#include <exception>
#include <memory>
#include <utility>

namespace crewpool::detail {

class Job;
class PendingSet;

class CREWPOOL_API ExecutorHooks {
 public:
  virtual void retain() noexcept = 0;
  virtual void unref() noexcept = 0;
  // A reference that may be kept, to the executor that is running the calling task.
  virtual Ref<ExecutorHooks> share() { return another_ref(*this); }
  // An address that all hooks of one executor share.
  virtual const void* identity() const noexcept = 0;

  // New work, as with ThreadPool::submit() and try_submit().
  virtual void submit(Task job, const TaskOptions& options) = 0;
  virtual bool try_submit(LazyTask job, const TaskOptions& options) = 0;

  // Gives a step the calling thread's context, and the decorator's wrapper.
  virtual void decorate(Job& step);
  // Whether the calling thread may still add a step.
  virtual bool takes_new_steps() noexcept { return true; }
  // Admits a step, past the capacity if need be. False, leaving the task alone, if it cannot.
  virtual bool resume(Task& step) noexcept = 0;
  // Why resume() would refuse now, and whether that is for good.
  virtual std::exception_ptr rejection() noexcept;
  virtual bool has_ended() const noexcept { return true; }
  // Whether it has asked all its tasks to stop.
  virtual bool stop_requested() const noexcept { return false; }
  // Where it counts the steps that are yet to come, so as to wait for them when it closes.
  virtual PendingSet* pending() noexcept { return nullptr; }
  virtual std::shared_ptr<const ErrorSink> errors() const noexcept { return nullptr; }

  // As on FutureState, for a job that has been given to it.
  virtual bool help(Job& job) = 0;
  virtual bool is_advancing() const noexcept { return false; }
  virtual void list_inputs(FutureState::Inputs& /*inputs*/) {}
  // Whether it can start no job until `holder` has given up its place. Null stands for the tasks
  // that the calling thread is in.
  virtual bool waits_for(const FutureState* /*holder*/) noexcept { return false; }
  // Runs `step` under the place that it is queued behind, because that place's holder needs it.
  virtual void let_overtake(Job& /*step*/) noexcept {}
  virtual bool is_pool() const noexcept { return false; }
  // False if resume() runs user code.
  virtual bool is_library_executor() const noexcept { return true; }
  // True if this is `executor`, and a step that the calling task posted as its last act would start
  // at once, with no hook or decorator to notice.
  virtual bool would_run_a_step_next(const void* /*executor*/) const noexcept { return false; }

  // The calling thread has just ended a task of this executor, and has no user code left to run. If
  // `step` would be its next task anyway, this takes it over as started, and returns true.
  virtual bool run_next(Job& /*step*/) noexcept { return false; }

  // The calling task is an async body, and keeps its place until release_place(). Returns the
  // executor of the steps that run under that place, or null if there is none to keep.
  virtual Ref<ExecutorHooks> hold_place(FutureState& /*holder*/) { return {}; }
  virtual void release_place() noexcept {}
  virtual Ref<FutureState> place_holder() noexcept { return {}; }

 protected:
  ExecutorHooks() = default;
  ~ExecutorHooks() = default;
};

CREWPOOL_API Ref<ExecutorHooks> hooks_of_user_executor(void* executor,
                                                       void (*execute)(void*, Task));

struct ExecutorAccess {
  template <Executor E>
  static Ref<ExecutorHooks> hooks(E& executor) {
    if constexpr (requires { executor.crewpool_hooks(); }) {
      return executor.crewpool_hooks();
    } else {
      return hooks_of_user_executor(
          const_cast<void*>(static_cast<const void*>(std::addressof(executor))),
          [](void* erased, Task task) { static_cast<E*>(erased)->execute(std::move(task)); });
    }
  }
};

}  // namespace crewpool::detail
