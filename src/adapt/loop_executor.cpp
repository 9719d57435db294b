#include <crewpool/adapt/loop_executor.hpp>
#include <crewpool/task/callable.hpp>

#include <optional>
#include <utility>

#include "future/user_executor.hpp"
#include "task/make_error.hpp"
#include "task/task_access.hpp"

namespace crewpool::detail {
namespace {

// A task in a loop's queue. The loop may destroy its queue last, which would be too late for a
// dropped step to unwind its coroutine. So the task is a member, and the queue has only a handle.
class LoopTask final : public EventLoop::Member {
 public:
  enum class IfDropped { fails_its_future, is_counted };

  LoopTask(EventLoop& loop, Task task, IfDropped if_dropped) noexcept
      : loop_(loop), task_(std::move(task)), if_dropped_(if_dropped) {}
  ~LoopTask() override { drop(); }

  void run() { std::exchange(task_, {})(); }
  void abandon() noexcept override { drop(); }

 private:
  void drop() noexcept {
    if (std::exchange(task_, {}) && if_dropped_ == IfDropped::is_counted) loop_.note_loss();
  }

  EventLoop& loop_;
  Task task_;
  const IfDropped if_dropped_;
};

class LoopHooks final : public UserExecutor {
 public:
  LoopHooks(std::shared_ptr<EventLoop> loop, std::unique_ptr<LoopQueue> queue) noexcept
      : UserExecutor(this, post_step), loop_(std::move(loop)), queue_(loop_, std::move(queue)) {}

  // False if the loop has closed.
  bool post(Task task, LoopTask::IfDropped if_dropped) {
    return queue_.use([&](LoopQueue& queue) {
      LoopOwned queued(loop_, std::make_unique<LoopTask>(*loop_, std::move(task), if_dropped));
      queue.post([queued = std::move(queued)]() mutable {
        if (const auto own = queued.take()) own->run();
      });
    });
  }

  // From now until it has run or is dropped, the step keeps the loop running.
  void decorate(Job& step) override {
    std::optional<LoopOwned<EventLoop::Member>> work;
    queue_.use([&](LoopQueue& queue) { work.emplace(loop_, queue.keep_running()); });
    Task wrapper = [work = std::move(work), body = step.contents()]() mutable { body(); };
    TaskAccess::context(wrapper) = Context::current();
    step.wrap(std::move(wrapper));
  }

  std::exception_ptr rejection() noexcept override {
    return make_error<Rejected>("crewpool: an Asio context was destroyed before a task could run");
  }
  PendingSet* pending() noexcept override { return loop_->pending().get(); }

 private:
  static void post_step(void* self, Task step) {
    static_cast<LoopHooks*>(self)->post(std::move(step), LoopTask::IfDropped::fails_its_future);
  }

  const std::shared_ptr<EventLoop> loop_;
  const LoopOwned<LoopQueue> queue_;
};

}  // namespace

LoopExecutor::LoopExecutor(std::shared_ptr<EventLoop> loop, std::unique_ptr<LoopQueue> queue)
    : hooks_(Ref<ExecutorHooks>(new LoopHooks(std::move(loop), std::move(queue)))) {}

void LoopExecutor::execute(Task task) const {
  if (!task) throw_empty_task();
  if (!TaskAccess::context(task)) TaskAccess::context(task) = Context::current();
  // A coroutine that the task starts stays on this executor.
  Task as_own = [task = std::move(task), hooks = hooks()]() mutable {
    const Override as_executor(this_thread.executor, hooks.get());
    const ContextSwap not_the_loops(Context{});
    task();
  };
  auto& own = static_cast<LoopHooks&>(*hooks_);
  if (!own.post(std::move(as_own), LoopTask::IfDropped::is_counted)) {
    std::rethrow_exception(own.rejection());
  }
}

}  // namespace crewpool::detail
