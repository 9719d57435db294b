#include <crewpool/future/task_group.hpp>

#include <exception>
#include <utility>

#include "future/group.hpp"

namespace crewpool {

TaskGroup::TaskGroup(detail::Ref<detail::ExecutorHooks> executor)
    : executor_(std::move(executor)),
      is_pool_(executor_->is_pool()),
      members_(new detail::Group),
      exceptions_before_(std::uncaught_exceptions()) {}

// It cannot throw, so a cancellation of its task is left to be delivered at the next wait.
TaskGroup::~TaskGroup() {
  if (!members_->is_known_empty()) {
    if (std::uncaught_exceptions() > exceptions_before_) cancel();
    const auto cancel_members = [this] { cancel(); };
    const detail::CancellableWait wait(cancel_members);
    members_->wait_until_empty();
  }
  members_->take_result();  // a failure reports itself
}

void TaskGroup::add(FutureBase& member, bool is_async) {
  detail::Ref<detail::FutureState> future = detail::FutureAccess::take_state(member);
  try {
    members_->add(future, /*may_have_inputs=*/is_async || !is_pool_);
  } catch (...) {
    detail::cancel_and_wait(*future);
    throw;
  }
}

void TaskGroup::cancel() noexcept { members_->cancel_all(); }

bool TaskGroup::is_cancelled() const noexcept { return members_->cancelling(); }

Future<void> TaskGroup::join() { return Future<void>(members_->join()); }

void TaskGroup::wait() {
  detail::Result result;
  {
    const auto cancel_members = [this] { cancel(); };
    detail::CancellableWait wait(cancel_members);
    members_->wait_until_empty();
    const bool was_cancelled = wait.end();
    result = members_->take_result();
    if (was_cancelled) wait.deliver();
  }
  if (result.outcome() == detail::Outcome::value) return;
  result.dismiss();
  if (std::exception_ptr error = std::exchange(result, {}).error())
    std::rethrow_exception(std::move(error));
  throw detail::UnaskedCancellation("crewpool: the task group was cancelled");
}

}  // namespace crewpool
