#pragma once

// How a name and a time travel through the queue with a task, which has no byte to spare.
//
// A tag is a copy of the task's table of operations with those two appended, and the task points
// at it instead of at the original. So the task is still a job, or accepted work, to all who look;
// wrapping it in another task would hide that. The task does not own its tag: whatever takes a
// task out of the queue must call TaskTag::take() before the task is destroyed or leaves the pool.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/duration.hpp>
#include <crewpool/task/recycler.hpp>

#include <array>
#include <memory>
#include <string_view>

#include "pool/task_name.hpp"
#include "task/task_access.hpp"

namespace crewpool::detail {

class TaskTag : TaskOps, public Recycled {
 public:
  struct Release {
    void operator()(const TaskTag* tag) const noexcept {
      if (!tag->is_shared_) delete tag;
    }
  };
  using Pointer = std::unique_ptr<const TaskTag, Release>;

  // Makes the task as it was before it got its tag. Null if it has none.
  static Pointer take(Task& task) noexcept {
    const TaskOps*& ops = TaskAccess::ops(task);
    if (ops == nullptr || !ops->is_tag) return nullptr;
    Pointer tag(static_cast<const TaskTag*>(ops));
    ops = tag->original_;
    return tag;
  }

  const TaskName& name() const noexcept { return name_; }
  Instant queued_at() const noexcept { return queued_at_; }

 private:
  friend class TaskTagger;

  TaskTag(const TaskOps& original, std::string_view name, Instant queued_at) noexcept
      : TaskOps(original), original_(&original), queued_at_(queued_at), name_(name) {
    is_tag = true;
  }

  const TaskOps* original_;
  Instant queued_at_;
  TaskName name_;
  bool is_shared_ = false;
};

// Makes a pool's tags, and outlives them. Thread-safe.
//
// The tasks of a flood mostly have one type, one name and no time, and so can share a tag. The
// first to hash to a place keeps it for good, which spares counting its users.
class TaskTagger {
 public:
  ~TaskTagger();

  // Without the memory for a tag, the task goes without.
  void attach(Task& task, std::string_view name, Instant queued_at) noexcept;

 private:
  const TaskTag* shared_tag(const TaskOps& ops, std::string_view name);

  std::array<Atomic<const TaskTag*>, 128> shared_{};
};

}  // namespace crewpool::detail
