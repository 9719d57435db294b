#include <crewpool/task/task.hpp>

#include <stdexcept>

#include "task/this_thread.hpp"

namespace crewpool {

static_assert(sizeof(Task) <= detail::cache_line);

void Task::operator()() {
  if (ops_ == nullptr) throw std::bad_function_call();
  // A task without a context may be the inside of a decorator, which has installed one.
  if (!context_) return ops_->invoke(storage_);
  const detail::ContextSwap swap(context_);
  ops_->invoke(storage_);
}

std::stop_token detail::ambient_stop_token() noexcept {
  return this_thread.runner != nullptr ? this_thread.runner->stop : std::stop_token();
}

void detail::throw_empty_task() {
  throw std::invalid_argument("crewpool: task must be callable, but is empty");
}

}  // namespace crewpool
