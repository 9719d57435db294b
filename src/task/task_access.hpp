#pragma once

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

inline bool is_accepted(Task& task) noexcept { return task && TaskAccess::ops(task)->is_accepted; }

}  // namespace crewpool::detail
