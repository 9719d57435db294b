#include "pool/pool_executor.hpp"

#include "pool/pool.hpp"
#include "pool/worker.hpp"

namespace crewpool::detail {

// A worker keeps its pool alive anyway, so it counts with no atomic operation, and hands in its sum
// when it leaves.
void PoolExecutor::add_references(std::int64_t count) noexcept {
  if (this_thread.pool != &pool_) return pool_.retain(count);
  Worker::current->pool_references += count;
}

void PoolExecutor::retain() noexcept { add_references(1); }
void PoolExecutor::unref() noexcept { add_references(-1); }
const void* PoolExecutor::identity() const noexcept { return static_cast<const JobQueue*>(&pool_); }

void PoolExecutor::submit(Task job, const TaskOptions& options) {
  if (pool_.disowned()) std::rethrow_exception(rejection());
  owner_->post(std::move(job), options);
}

bool PoolExecutor::try_submit(LazyTask job, const TaskOptions& options) {
  return !pool_.disowned() && owner_->offer(job, Duration::zero(), options);
}

void PoolExecutor::decorate(Job& step) { pool_.wrap_step(step); }

// A task that was accepted may need its steps in order to end.
bool PoolExecutor::takes_new_steps() noexcept {
  return this_thread.pool == &pool_ || pool_.would_admit();
}

bool PoolExecutor::resume(Task& step) noexcept { return pool_.resume_work(step); }

std::exception_ptr PoolExecutor::rejection() noexcept {
  return pool_.rejection(has_ended() ? "is shut down" : "could not start a thread");
}

bool PoolExecutor::has_ended() const noexcept {
  return pool_.inherited() || pool_.state() != RunState::running;
}

bool PoolExecutor::stop_requested() const noexcept { return pool_.stopped(); }

PendingSet* PoolExecutor::pending() noexcept {
  return pool_.inherited() ? nullptr : &pool_.pending();
}

std::shared_ptr<const ErrorSink> PoolExecutor::errors() const noexcept { return pool_.errors(); }

bool PoolExecutor::run_next(Job& step) noexcept { return pool_.run_next(step); }

bool PoolExecutor::help(Job& job) { return static_cast<QueuedJob&>(job).QueuedJob::help(); }

bool PoolExecutor::is_advancing() const noexcept {
  return !pool_.paused() && pool_.state() < RunState::stop;
}

bool PoolExecutor::would_run_a_step_next(const void* executor) const noexcept {
  return executor == owner_ && pool_.would_run_a_child_next();
}

}  // namespace crewpool::detail
