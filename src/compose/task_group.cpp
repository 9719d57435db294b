#include <crewpool/compose/task_group.hpp>

#include <exception>

namespace crewpool {

using detail::FutureState;
using detail::Outcome;
using detail::Ref;

TaskGroup::TaskGroup(ThreadPool& pool)
    : pool_(pool), exceptions_before_(std::uncaught_exceptions()) {}

TaskGroup::~TaskGroup() {
  if (std::uncaught_exceptions() > exceptions_before_) cancel();
  join();
}

// Returns the first member that failed, or else one that was cancelled.
Ref<FutureState> TaskGroup::join() {
  Ref<FutureState> worst;
  while (Ref<FutureState> member = members_.next(detail::never)) {
    member->wait_for_body();  // a cancelled member settles before it returns
    if (!worst || worst->outcome() != Outcome::failed) worst = std::move(member);
  }
  return worst;
}

void TaskGroup::wait() {
  const Ref<FutureState> worst = join();
  const bool cancelled = members_.cancelling();
  members_.reopen();
  if (worst) worst->consume();  // throws
  if (cancelled) throw Cancelled("crewpool: the task group was cancelled");
}

}  // namespace crewpool
