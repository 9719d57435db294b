#pragma once

// Gives a task what must travel with it: the submitter's context, the decorator's wrapper, a queue
// deadline and a name. It runs on the submitter, and takes no lock. Thread-safe.

#include <crewpool/pool/options.hpp>

#include <cstdint>

#include "pool/pool.hpp"

namespace crewpool::detail {

class TaskWrapper {
 public:
  TaskWrapper(Pool& pool, const PoolOptions& options) noexcept
      : pool_(pool), decorator_(options.decorator) {}

  bool has_decorator() const noexcept { return static_cast<bool>(decorator_); }
  bool is_needed(const TaskOptions& how) const noexcept;
  // Both throw what the decorator throws. A job's wrapping goes inside it, where cancelling can
  // reach it, and a waiting worker find it.
  void wrap(Task& task, const TaskOptions& how);
  void wrap(Job& job, const TaskOptions& how);

  // Tasks that were found past their deadline.
  std::uint64_t expired() const noexcept { return expired_.load(relaxed); }

 private:
  bool adds_more_than_context(const TaskOptions& how) const noexcept;
  bool keeps_name_inside(const TaskOptions& how) const noexcept;
  Task wrapped(Task task, const TaskOptions& how, Job* job);
  Task with_deadline(Task task, Duration patience, Job* job);

  Pool& pool_;
  const std::function<Task(Task)>& decorator_;
  Atomic<std::uint64_t> expired_{0};  // relaxed: it guards no data
};

}  // namespace crewpool::detail
