#pragma once

// All that a scheduler asks of the pool that runs its jobs. It owns that pool if it was given none.

#include <crewpool/schedule/options.hpp>

#include <chrono>
#include <memory>
#include <string_view>
#include <utility>

#include "pool/pool.hpp"

namespace crewpool::detail {

// Thread-safe.
class PoolClient {
 public:
  // Throws std::invalid_argument for options that `pool` cannot honour.
  PoolClient(ThreadPool* pool, const SchedulerOptions& options);

  Pool& pool() const noexcept { return *pool_; }  // for those who observe it
  bool owns_pool() const noexcept { return owns_pool_; }
  // For one thread, once. Waits for the pool to end, if it is the scheduler's own.
  void close_own_pool() noexcept { own_pool_.reset(); }

  bool inherited() const noexcept { return pool_->inherited(); }
  bool is_stopped() const noexcept { return pool_->state() >= RunState::stop; }
  bool is_own_thread() const noexcept { return pool_->is_own_thread(); }
  const std::shared_ptr<const ErrorSink>& errors() const noexcept { return pool_->errors(); }
  ExecutorHooks& executor() const noexcept { return pool_->executor(); }
  PendingSet& pending_steps() const noexcept { return pool_->pending(); }
  std::exception_ptr shut_down_error() const noexcept { return pool_->rejection("is shut down"); }
  static const ShutdownGroup* group_of_this_thread() noexcept {
    return Pool::group_of_this_thread();
  }

  // Gives a job the caller's context, and the wrapper of the pool's decorator.
  bool needs_to_decorate() const noexcept { return pool_->needs_wrapping(); }
  void decorate(Task& body) const { pool_->wrap(body); }
  bool has_task_hooks() const noexcept { return pool_->has_task_hooks(); }

  using Verdict = Pool::Verdict;
  // Offers that never wait, and that wake a worker once for all of them.
  class Batch {
   public:
    explicit Batch(const PoolClient& client) noexcept : pool_(*client.pool_) {}
    ~Batch() { pool_.end_batch(batch_); }
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;

    // The task is built only if it is taken.
    Verdict offer(LazyTask build, const ShutdownGroup* from) noexcept {
      return pool_.offer_accepted(build, batch_, from);
    }

   private:
    Pool& pool_;
    Pool::Batch batch_;
  };

  // How soon to offer again when the pool lacks a thread, and so will notify nobody.
  static constexpr std::chrono::milliseconds thread_retry = Pool::thread_retry;
  // Has `waiter` notified once there is room. False if the pool lacks threads instead. Either way
  // stop_notifying() must follow.
  bool notify_when_room(WaitList::Waiter& waiter) const noexcept {
    return pool_->notify_when_room(waiter);
  }
  void stop_notifying(WaitList::Waiter& waiter) const noexcept { pool_->stop_notifying(waiter); }
  bool is_worker() const noexcept { return this_thread.pool == pool_.get(); }
  // For a worker whose own task is waiting for `job`.
  void run_while_waiting(Task& job) const noexcept { pool_->run_while_waiting(job); }

  // Tells the pool's metrics, if it has any, of the job that the calling worker is about to run.
  template <class Job>
  void record_start(const Job& job) const noexcept {
    WorkerMonitor* monitor = pool_->monitor_of_this_thread();
    if (monitor == nullptr) return;
    monitor->task_named(job.name());
    monitor->timer_fired(job.lateness());
  }

 private:
  std::unique_ptr<ThreadPool> own_pool_;
  const std::shared_ptr<Pool> pool_;
  const bool owns_pool_;
};

}  // namespace crewpool::detail
