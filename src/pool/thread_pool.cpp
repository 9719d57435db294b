// The public face of a pool. A call that blocks or runs user code holds its own reference, since
// the ThreadPool may be destroyed before it returns.

#include <crewpool/pool/thread_pool.hpp>

#include "future/coroutine_start.hpp"
#include "pool/pool.hpp"
#include "task/require.hpp"

namespace crewpool {

using detail::Pool;

namespace {

std::shared_ptr<Pool> held(ThreadPool& owner) {
  detail::confirm_start();
  return detail::PoolAccess::pool(owner);
}

}  // namespace

ThreadPool::ThreadPool() : ThreadPool(PoolOptions{}) {}

ThreadPool::ThreadPool(std::size_t threads)
    : ThreadPool(PoolOptions{.core_threads = threads, .max_threads = threads}) {}

ThreadPool::ThreadPool(PoolOptions options) {
  const bool starts_now = options.prestart;
  pool_ = Pool::create(std::move(options), *this);
  if (starts_now) prestart();
}

// An inherited pool is left as it is: its lock may be held by a thread that no longer exists.
ThreadPool::~ThreadPool() {
  if (!pool_->inherited()) close();
  pool_->disown();
}

Pool& ThreadPool::pool() const {
  if (pool_->inherited()) [[unlikely]] {
    detail::throw_inherited("pool", pool_->name());
  }
  return *pool_;
}

detail::Ref<detail::ExecutorHooks> ThreadPool::crewpool_hooks() const {
  return detail::another_ref(pool().executor());
}

[[gnu::flatten]] void ThreadPool::post(Task&& task, const TaskOptions& options) {
  pool().post(task, options, *this);
}

bool ThreadPool::offer(detail::LazyTask build, Duration timeout, const TaskOptions& options) {
  return pool().offer(build, timeout, options);
}

void ThreadPool::resize(PoolLimits limits) { held(*this)->resize(limits); }
void ThreadPool::check_limits(const PoolLimits& limits) const { pool().check_limits(limits); }
PoolLimits ThreadPool::limits() const { return pool().limits(); }
std::size_t ThreadPool::prestart() { return held(*this)->prestart(thread_limit); }
bool ThreadPool::prestart_one() { return held(*this)->prestart(1) == 1; }

void ThreadPool::pause() { held(*this)->pause(Task()); }
void ThreadPool::pause(Task on_quiet) {
  detail::require_body(on_quiet);
  held(*this)->pause(std::move(on_quiet));
}
void ThreadPool::resume() { held(*this)->resume(); }
void ThreadPool::wait_idle() { held(*this)->wait_idle(); }

void ThreadPool::shutdown() { held(*this)->shutdown(Pool::Children::refused); }
std::vector<Task> ThreadPool::shutdown_now() { return held(*this)->shutdown_now(); }
bool ThreadPool::await_termination(Duration timeout) {
  return held(*this)->await_termination(detail::deadline_in(timeout));
}
void ThreadPool::close() { held(*this)->close(); }

const std::string& ThreadPool::name() const noexcept { return pool_->name(); }
std::optional<std::size_t> ThreadPool::worker_index() const { return pool().worker_index(); }
RunState ThreadPool::state() const { return pool().state(); }
PoolStats ThreadPool::stats() const { return pool().stats(); }

}  // namespace crewpool
