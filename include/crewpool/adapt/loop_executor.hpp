#pragma once

// An event loop as an executor that its steps may outlive.

#include <crewpool/adapt/copyable_ref.hpp>
#include <crewpool/adapt/event_loop.hpp>
#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/task.hpp>

#include <memory>

namespace crewpool::detail {

// The way into a loop. Its calls are thread-safe.
class LoopQueue : public EventLoop::Member {
 public:
  virtual void post(Task task) = 0;
  // The loop does not run out of work while the result lives.
  virtual std::unique_ptr<EventLoop::Member> keep_running() = 0;
};

// Thread-safe. Copies are the same executor.
class CREWPOOL_API LoopExecutor {
 public:
  LoopExecutor(std::shared_ptr<EventLoop> loop, std::unique_ptr<LoopQueue> queue);
  // Moving copies too, so a moved-from executor stays usable.
  LoopExecutor(const LoopExecutor&) noexcept = default;
  LoopExecutor& operator=(const LoopExecutor&) noexcept = default;

  // Throws Rejected if the loop has closed.
  void execute(Task task) const;
  Ref<ExecutorHooks> hooks() const noexcept { return another_ref(*hooks_); }

 private:
  CopyableRef<ExecutorHooks> hooks_;
};

}  // namespace crewpool::detail
