#pragma once

#include <crewpool/platform/duration.hpp>
#include <crewpool/task/task.hpp>

#include <string_view>

#include "pool/task_name.hpp"
#include "pool/worker.hpp"
#include "task/context_label.hpp"
#include "task/task_access.hpp"

namespace crewpool::detail {

// What a pool with metrics sends along with a task.
struct TaskLabel final : ContextLabel {
  TaskLabel(std::string_view given, Instant time) noexcept : queued_at(time), name(given) {}

  static void attach(Task& task, std::string_view name, Instant queued_at) noexcept {
    ContextLabel::attach<TaskLabel>(TaskAccess::context(task), name, queued_at);
  }

  static void detach(Task& task) noexcept { ContextLabel::detach(TaskAccess::context(task)); }

  static const TaskLabel* of(Task& task) noexcept {
    return static_cast<const TaskLabel*>(in(TaskAccess::context(task).get()));
  }

  // Under another runner, as with caller_runs, the run that the monitor sees is not this task's.
  void on_install() const noexcept override {
    const Worker* self = Worker::current;
    if (self != nullptr && this_thread.runner == self && self->monitor) {
      self->monitor->task_named(name.view());
    }
  }

  Instant queued_at;  // never, unless its wait is being timed
  TaskName name;
};

}  // namespace crewpool::detail
