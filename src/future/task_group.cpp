#include <crewpool/future/task_group.hpp>

#include <exception>
#include <utility>

namespace crewpool {
namespace {

void cancel_group(void* group) noexcept { static_cast<TaskGroup*>(group)->cancel(); }

}  // namespace

TaskGroup::TaskGroup(detail::Ref<detail::ExecutorHooks> executor)
    : executor_(std::move(executor)),
      is_pool_(executor_->is_pool()),
      exceptions_before_(std::uncaught_exceptions()) {}

// It cannot throw, so a cancellation of its task is left to be delivered at the next wait.
TaskGroup::~TaskGroup() {
  if (members_.size() == 0) return;
  if (std::uncaught_exceptions() > exceptions_before_) cancel();
  const detail::CancellableWait wait(cancel_group, this);
  members_.wait_until_empty();
}

void TaskGroup::wait() {
  detail::Result result;
  {
    detail::CancellableWait wait(cancel_group, this);
    members_.wait_until_empty();
    const bool was_cancelled = wait.end();
    result = members_.take_result();
    if (was_cancelled) wait.deliver();
  }
  if (result.outcome() == detail::Outcome::value) return;
  result.dismiss();
  if (std::exception_ptr error = std::exchange(result, {}).error())
    std::rethrow_exception(std::move(error));
  throw detail::UnaskedCancellation("crewpool: the task group was cancelled");
}

}  // namespace crewpool
