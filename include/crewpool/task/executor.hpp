#pragma once

#include <crewpool/task/task.hpp>

#include <utility>

namespace crewpool {

/// Something that runs tasks: a ThreadPool, a SerialExecutor, or an event loop of yours. One of
/// yours must outlive the steps that are waiting to go to it. If it throws, or destroys a task
/// unrun, that step fails with Rejected.
template <class E>
concept Executor = requires(E& executor, Task task) { executor.execute(std::move(task)); };

}  // namespace crewpool
