#pragma once

#include <crewpool/task/job.hpp>
#include <crewpool/task/task.hpp>

namespace crewpool::detail {

// The library's view of a task's insides.
struct TaskAccess {
  static TaskStorage& storage(Task& task) noexcept { return task.storage_; }
  static Context& context(Task& task) noexcept { return task.context_; }
  static const TaskOps*& ops(Task& task) noexcept { return task.ops_; }

  // Runs the body in whatever context the thread has.
  static void invoke(Task& task) { task.ops_->invoke(task.storage_); }
  static bool commit(Task& task) noexcept {
    return task.ops_->commit == nullptr || task.ops_->commit(task.storage_);
  }
  static void destroy_body(Task& task) noexcept { task.reset(); }
};

// The job behind a task that has a future, or null.
inline JobRef* job_of(Task& task) noexcept {
  const TaskOps* ops = TaskAccess::ops(task);
  return ops != nullptr && ops->is_job ? &TaskAccess::storage(task).as<JobRef>() : nullptr;
}

inline bool is_accepted(Task& task) noexcept { return task && TaskAccess::ops(task)->is_accepted; }

}  // namespace crewpool::detail
