#pragma once

#include <crewpool/future/detail/job.hpp>

#include "task/task_access.hpp"

namespace crewpool::detail {

// The job behind a task that has a future, or null.
inline JobRef* job_of(Task& task) noexcept {
  const TaskOps* ops = TaskAccess::ops(task);
  return ops != nullptr && ops->is_job ? &TaskAccess::storage(task).as<JobRef>() : nullptr;
}

}  // namespace crewpool::detail
