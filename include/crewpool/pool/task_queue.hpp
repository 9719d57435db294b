#pragma once

#include <crewpool/platform/export.hpp>
#include <crewpool/platform/link.hpp>
#include <crewpool/platform/recycler.hpp>
#include <crewpool/task/task.hpp>

#include <memory>
#include <utility>
#include <vector>

namespace crewpool {

namespace detail {
class CustomOrder;
}

/// A task waiting in a TaskQueue. Move-only, and moving it runs no user code. One thread at a time
/// may use it, and nothing throws.
class CREWPOOL_API QueuedTask {
 public:
  QueuedTask() = default;

  /// False if default-constructed or moved from. The other calls need it true.
  explicit operator bool() const noexcept { return entry_ != nullptr; }
  /// That of its TaskOptions, or of the work that it continues.
  int priority() const noexcept { return entry_->priority; }
  /// True once only an empty shell is left, because the task was cancelled or has run elsewhere.
  bool withdrawn() const noexcept;

 private:
  friend class detail::CustomOrder;

  struct CREWPOOL_API Entry : detail::Link, detail::Recycled {
    Entry(Task&& queued, int its_priority) noexcept
        : task(std::move(queued)), priority(its_priority) {}
    ~Entry();
    Task task;
    int priority;
  };

  std::unique_ptr<Entry> entry_;
};

/// Decides the order in which a pool's queued tasks start. The pool still enforces the capacity and
/// does all the waiting. It calls from many threads at once, under no lock, so an implementation
/// must be thread-safe. It must give back every task that it took, and destroy none.
class CREWPOOL_API TaskQueue {
 public:
  virtual ~TaskQueue() = default;

  /// If it throws, the task is not admitted, and its submitter gets the exception. A continuation
  /// or a due job then runs in arrival order instead.
  virtual void push(QueuedTask task) = 0;
  /// The task to start next, or an empty one if there is none. Never blocks.
  virtual QueuedTask pop() noexcept = 0;
  /// The task that WhenFull::discard_oldest should drop. A continuation or a due job is never
  /// dropped: it starts next instead, and the pool asks again.
  virtual QueuedTask evict() noexcept { return pop(); }
  /// Gives back the withdrawn tasks. Called when they outnumber the others.
  virtual std::vector<QueuedTask> remove_withdrawn() = 0;
};

}  // namespace crewpool
