#pragma once

// What a pool is made of. Each part keeps its state private, and may touch only the parts that its
// constructor is given, which all come before it here. This class builds them, and does the few
// things that need most of them at once.

#include <crewpool/pool/options.hpp>

#include <cstdint>
#include <functional>
#include <memory>

#include "pool/admission.hpp"
#include "pool/lifecycle.hpp"
#include "pool/pool_executor.hpp"
#include "pool/submission.hpp"
#include "pool/task_runner.hpp"
#include "pool/task_wrapper.hpp"
#include "pool/worker_lender.hpp"

namespace crewpool::detail {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what changes has lines of its own
class PoolParts final : PoolMutex::Owner, WorkerSet::Owner {
 public:
  PoolParts(Pool& owner, PoolOptions&& given, ThreadPool& thread_pool);

  // All are called without the lock, and are as on Pool.
  void resize(const PoolLimits& changes);
  std::size_t prestart(std::int64_t most);
  void let_free_workers_take(const FutureState& awaited) noexcept;
  // Under the lock.
  PoolStats snapshot() const noexcept;

  Pool& pool;
  const PoolOptions options;
  const ThreadStarter starter;
  PoolExecutor executor;
  RunStatus status;
  const TaskRunner runner;
  TaskWrapper wrapper;

  alignas(false_sharing_range) PoolMutex mutex;
  Limits limits;  // guarded by the lock, and changed only here
  Drain drain;
  WorkQueue queue;
  WorkerSet workers;
  Admission admission;
  Lifecycle lifecycle;
  alignas(false_sharing_range) WorkerLender lender;
  Submission submission;

 private:
  void before_unlock() noexcept override;
  std::function<void()> thread_body(const std::shared_ptr<Worker>& worker) override;
  void start_failed(PoolLock& lock) noexcept override;

  void run_worker(Worker& self);
  std::size_t start_core_workers(PoolLock& lock, std::int64_t most);
  bool has_worker_on_its_way() noexcept;
};

}  // namespace crewpool::detail
