#include <crewpool/adapt/pool_handle.hpp>

#include "pool/pool.hpp"

namespace crewpool::detail {
namespace {

// Marks a task as accepted whatever its body is. It has a box of its own, since the one that Task
// gives a large body would hide the mark.
class StillAccepted : Accepted {
 public:
  StillAccepted(std::in_place_t, Task task) : box_(std::make_unique<Box>(std::move(task))) {}
  void operator()() { box_->task(); }

 private:
  struct Box : Recycled {
    explicit Box(Task from) noexcept : task(std::move(from)) {}
    Task task;
  };
  std::unique_ptr<Box> box_;
};

}  // namespace

PoolHandle::PoolHandle(ThreadPool& pool) : pool_(PoolAccess::pool(pool)) {}

void PoolHandle::post_accepted(Task task) const noexcept {
  const std::shared_ptr<Pool> pool = pool_;  // the task's end may be the end of this handle
  if (pool->has_decorator()) {
    const ContextSwap none(Context{});
    if (!pool->wrap_unless_shut_down(task)) return;
    try {
      task = StillAccepted(std::in_place, std::move(task));
    } catch (const std::bad_alloc&) {
      return;
    }
  }
  if (pool->would_admit()) pool->resume_work(task);
}

void PoolHandle::run_here(Task task) const noexcept { pool_->run_in_place(task); }

void PoolHandle::report(const std::exception_ptr& error) const noexcept {
  pool_->errors()->report(error);
}

bool PoolHandle::is_worker() const noexcept { return this_thread.pool == pool_.get(); }

}  // namespace crewpool::detail
