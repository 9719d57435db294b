#include <crewpool/adapt/pool_handle.hpp>

#include "pool/pool.hpp"

namespace crewpool::detail {

PoolHandle::PoolHandle(ThreadPool& pool) : pool_(PoolAccess::pool(pool)) {}

void PoolHandle::post_accepted(Task task) const noexcept {
  const std::shared_ptr<Pool> pool = pool_;  // the task's end may be the end of this handle
  try {
    if (!pool->would_admit()) return;  // what its decorator refers to may be gone
    const ContextSwap none(Context{});
    pool->dress(task);
  } catch (...) {
    return pool->errors()->report(std::current_exception());
  }
  pool->resume_work(task);
}

void PoolHandle::run_here(Task task) const noexcept { pool_->run_within_task(task); }

void PoolHandle::report(const std::exception_ptr& error) const noexcept {
  pool_->errors()->report(error);
}

bool PoolHandle::is_worker() const noexcept { return this_thread.home == pool_.get(); }

}  // namespace crewpool::detail
