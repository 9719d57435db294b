#pragma once

#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/future/detail/job.hpp>
#include <crewpool/platform/override.hpp>

#include <utility>

#include "future/job_of.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// The hooks of an executor that has nothing but execute().
class UserExecutor : public ExecutorHooks, public Recycled {
 public:
  UserExecutor(void* executor, void (*execute)(void*, Task)) noexcept
      : executor_(executor), execute_(execute) {}
  virtual ~UserExecutor() = default;

  void retain() noexcept override { references_.fetch_add(1, relaxed); }  // the caller's keeps it
  void unref() noexcept override {
    if (references_.fetch_sub(1, acq_rel) == 1) delete this;  // pairs with the other owners
  }
  const void* identity() const noexcept override { return executor_; }

  void submit(Task job, const TaskOptions& /*options*/) override {
    decorate(job_of(job)->job());
    resume(job);
  }
  bool try_submit(LazyTask job, const TaskOptions& options) override {
    submit(job(), options);
    return true;
  }

  bool resume(Task& step) noexcept override {
    try {
      execute_(executor_, Posted(std::move(*job_of(step)), another_ref(*this)));
    } catch (...) {
      // The step has failed as its task was destroyed, unless the executor has kept that.
    }
    return true;
  }

  bool help(Job& /*job*/) override { return false; }
  bool is_library_executor() const noexcept override { return false; }

 private:
  class Posted : BytewiseMovable {
   public:
    Posted(JobRef step, Ref<UserExecutor> executor) noexcept
        : step_(std::move(step)), executor_(std::move(executor)) {}
    Posted(Posted&&) noexcept = default;
    ~Posted() {
      if (!step_.spent()) step_.abandon(Result::of(executor_->rejection()));
    }

    void operator()() {
      const Override as_executor(this_thread.executor, executor_.get());
      const ContextSwap not_the_executors(Context{});
      const SideWork for_a_worker_that_runs_the_executor;
      step_();
    }

   private:
    JobRef step_;
    Ref<UserExecutor> executor_;
  };

  void* const executor_;
  void (*const execute_)(void*, Task);
  Atomic<std::size_t> references_{1};
};

}  // namespace crewpool::detail
