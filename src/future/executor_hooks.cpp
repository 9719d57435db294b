#include <crewpool/future/detail/executor_hooks.hpp>
#include <crewpool/future/detail/job.hpp>

#include "future/user_executor.hpp"
#include "task/make_error.hpp"

namespace crewpool::detail {

void ExecutorHooks::decorate(Job& step) { step.wrap_in_context(); }

std::exception_ptr ExecutorHooks::rejection() noexcept {
  return make_error<Rejected>("crewpool: an executor threw, or destroyed a task unrun");
}

Ref<ExecutorHooks> hooks_of_user_executor(void* executor, void (*execute)(void*, Task)) {
  return Ref<ExecutorHooks>(new UserExecutor(executor, execute));
}

}  // namespace crewpool::detail
