#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/task/task.hpp>

#include "platform/spin.hpp"
#include "task/task_access.hpp"

namespace crewpool::detail {

// One cache line that carries one task from the thread that claimed it for writing to the thread
// that claimed it for reading. Tasks move in and out after the claims, so their move constructors
// run under no lock.
class alignas(cache_line) Slot {
 public:
  // An empty task may be put too. Once it returns, the slot and its pool may be gone.
  void put(Task&& task) noexcept {
    const TaskOps* ops = std::exchange(TaskAccess::ops(task), nullptr);
    if (ops != nullptr) ops->move(TaskAccess::storage(task), storage_);
    context_ = TaskAccess::context(task).detach();
    ops_.store(ops != nullptr ? ops : &no_task, release);  // pairs with take()
  }

  // Waits for the writer, which may have claimed the slot and not yet filled it.
  Task take() noexcept {
    const TaskOps* ops = ops_.load(acquire);
    if (ops == nullptr) [[unlikely]] {
      for (Backoff backoff; ops == nullptr; ops = ops_.load(acquire)) backoff.pause();
    }
    Task task;
    if (ops != &no_task) {
      ops->move(storage_, TaskAccess::storage(task));
      TaskAccess::ops(task) = ops;
    }
    TaskAccess::context(task) = Context(context_);
    ops_.store(nullptr, relaxed);  // the block's count of unread slots orders its reuse
    return task;
  }

  bool filled() const noexcept {
    return ops_.load(relaxed) != nullptr;
  }  // take() does the ordering

 private:
  static constexpr TaskOps no_task{};

  TaskStorage storage_;
  const ContextValues* context_;
  Atomic<const TaskOps*> ops_{nullptr};
};

}  // namespace crewpool::detail
