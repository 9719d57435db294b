#pragma once

// Moves a pool through its run states and pauses, and wakes whoever each change concerns. It owns
// the threads that wait for rest or termination, the callbacks that wait for quiet, and the
// reference that keeps the pool alive until it has terminated.

#include <crewpool/pool/options.hpp>

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "pool/admission.hpp"
#include "pool/drain.hpp"
#include "pool/pool.hpp"
#include "pool/pool_mutex.hpp"
#include "pool/run_status.hpp"
#include "pool/task_runner.hpp"
#include "pool/work_queue.hpp"
#include "pool/worker_set.hpp"

namespace crewpool::detail {

class Lifecycle {
 public:
  Lifecycle(Pool& pool, PoolMutex& mutex, const PoolOptions& options, RunStatus& status,
            Drain& drain, WorkQueue& queue, WorkerSet& workers, Admission& admission,
            const TaskRunner& runner) noexcept;

  // ---- Without the pool's lock, and as on Pool ----

  void begin(std::shared_ptr<Pool> self) noexcept { self_ = std::move(self); }
  void pause(Task on_quiet);
  void resume();
  void wait_idle();
  void shutdown(Pool::Children children);
  std::vector<Task> shutdown_now();
  bool await_termination(Instant deadline);
  void close();
  void set_group(const ShutdownGroup* group) noexcept;
  std::optional<std::uint64_t> admissions_if_quiet();
  void abandon() noexcept { abandoned_.store(true, relaxed); }

  // For the rest of the calling thread's life, termination waits for it.
  void adopt_this_thread() const noexcept { ending_waits_for_this_thread = this; }
  bool is_own_thread() const noexcept;
  // A queued job has been cancelled. Frees its place, and then its captures.
  void job_stopped(QueuedJob& job, StateWord before) noexcept;
  void release_termination() noexcept;

  // ---- Under the pool's lock ----

  // The pool does not terminate until release_termination() has followed.
  void hold_termination() noexcept { holds_.fetch_add(1, relaxed); }  // the lock orders it
  // The caller holds a reference to the pool.
  void terminate_if_done(PoolLock& lock) noexcept;
  // Returns whether it called anything, and so released the lock.
  bool call_if_quiet(PoolLock& lock) noexcept;
  // Follows every new tombstone, and releases the lock.
  void purge_and_unlock(PoolLock& lock, RemovedJobs& removed) noexcept;
  // The pool may have less left to do than its sleeping workers think.
  void wake_draining_workers() noexcept;
  // For each unlock: wakes those who wait for rest, if it has come.
  void update() noexcept;
  std::uint64_t cancelled() const noexcept {
    mutex_.assert_held();
    return cancelled_;
  }

 private:
  static constexpr std::uint32_t holds_awaited = 1U << 31U;

  void advance_to(RunState state) noexcept;
  bool at_rest() const noexcept;
  void refuse_own_thread(const char* call) const;

  static inline constinit thread_local const Lifecycle* ending_waits_for_this_thread = nullptr;
  static inline constinit thread_local bool is_canceller = false;

  Pool& pool_;
  PoolMutex& mutex_;
  const PoolOptions& options_;
  RunStatus& status_;
  Drain& drain_;
  WorkQueue& queue_;
  WorkerSet& workers_;
  Admission& admission_;
  const TaskRunner& runner_;

  Atomic<std::uint64_t> cancels_ended_{0};  // of the cancelled jobs, those whose captures are gone
  Atomic<bool> abandoned_{false};           // relaxed: it guards no data
  // The holds on termination, plus holds_awaited once nothing else keeps the pool from ending.
  Atomic<std::uint32_t> holds_{0};

  std::uint64_t cancelled_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  WaitList idle_waiters_ CREWPOOL_GUARDED_BY(mutex_);
  WaitList termination_waiters_ CREWPOOL_GUARDED_BY(mutex_);
  // A list, since splicing moves no task under the lock.
  std::list<Task> on_quiet_ CREWPOOL_GUARDED_BY(mutex_);
  std::shared_ptr<Pool> self_;
};

}  // namespace crewpool::detail
