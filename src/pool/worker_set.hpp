#pragma once

// A pool's workers: starting, counting, waking and joining them. It decides nothing: Admission says
// when one starts, and its own WorkerLoop when it leaves.
//
//   starting -> live      its thread exists; otherwise the start has failed
//   live     -> leaving   remove(): it takes no more tasks, and runs its stop hook
//   leaving  -> gone      exit(): its thread is about to end

#include <crewpool/pool/stats.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "platform/wait_list.hpp"
#include "pool/limits.hpp"
#include "pool/pool_mutex.hpp"
#include "pool/slot_queue.hpp"
#include "pool/thread_starter.hpp"
#include "pool/worker.hpp"

namespace crewpool::detail {

// Guarded by the pool's lock, unless it says otherwise.
class WorkerSet {
 public:
  class Owner {
   public:
    // Prepares a worker, and returns what its thread is to run. Called without the lock.
    virtual std::function<void()> thread_body(const std::shared_ptr<Worker>& worker) = 0;
    virtual void start_failed(PoolLock& lock) noexcept = 0;

   protected:
    ~Owner() = default;
  };

  WorkerSet(Owner& owner, PoolMutex& mutex, const Limits& limits, SlotQueue& slots,
            const ThreadStarter& starter, std::size_t stack_size) noexcept;

  std::int64_t starting() const noexcept {
    mutex_.assert_held();
    return starting_;
  }
  std::int64_t live() const noexcept {
    mutex_.assert_held();
    return live_;
  }
  std::int64_t live_or_starting() const noexcept {
    mutex_.assert_held();
    return live_ + starting_;
  }
  bool all_gone() const noexcept {
    mutex_.assert_held();
    return live_or_starting() + leaving_ == 0;
  }
  bool may_grow() const noexcept {
    mutex_.assert_held();
    return live_ < limits_.max;
  }
  bool has_surplus() const noexcept {
    mutex_.assert_held();
    return live_ > limits_.max;
  }

  // The caller must fill the slot that it returns. Null means failure.
  FirstTask* start_with_task(PoolLock& lock) { return start(lock, /*idle=*/false); }
  bool start_idle(PoolLock& lock);
  // Until some start has succeeded or failed, or wake_all() is called.
  void await_start(PoolLock& lock) {
    mutex_.assert_held();
    start_waiters_.wait(lock);
  }
  const std::string& last_failure() const noexcept CREWPOOL_NO_THREAD_SAFETY_ANALYSIS {
    mutex_.assert_held();
    return last_failure_;
  }

  void remove(Worker& worker) noexcept;
  // Each thread joins the one that left before it, which this returns.
  std::unique_ptr<os::Thread> exit(Worker& worker) noexcept;
  void join_last();  // without the lock

  // Workers with nothing to do.
  WaitList& sleepers() noexcept CREWPOOL_NO_THREAD_SAFETY_ANALYSIS {
    mutex_.assert_held();
    return sleepers_;
  }
  void wake_all() noexcept;
  // Thread-safe. Relaxed: a hint of how many are not asleep, as of the last count_awake().
  std::int64_t awake() const noexcept { return awake_.load(relaxed); }
  void count_awake() noexcept {
    mutex_.assert_held();
    awake_.store(live_ - sleepers_.size(), relaxed);
  }

  // A worker settles a future a moment before it goes idle, and may be preempted in between. This
  // counts such a worker as free already, and visits every one. `taken` is the queue's count.
  std::int64_t free_workers(std::int64_t taken) const noexcept;
  // A worker begins something that it did not take from the queue.
  void count_piece() noexcept {
    mutex_.assert_held();
    ++begun_outside_queue_;
  }
  // Gives those moments to pass: briefly where user code is left to run, or for as long as a
  // preempted worker may take to count its task.
  enum class Patience { brief, until_counted };
  void await_finishing(PoolLock& lock, Patience patience);

  // Whether a worker other than `waiter` is between tasks, and so about to take a queued one.
  bool has_one_on_its_way(const Worker& waiter) noexcept;
  // Those between tasks now are stuck, as in a hook, and do not count until they have moved on.
  void mark_stalled() noexcept;
  bool has_stalled() const noexcept { return has_stalled_.load(relaxed); }  // thread-safe: a hint

  void add_counts_to(PoolStats& stats) const noexcept;

 private:
  struct Finishing {
    bool any = false;
    bool any_hindered = false;
    bool any_unhindered = false;
    std::uint64_t completed = 0;
  };

  FirstTask* start(PoolLock& lock, bool idle);
  bool reserve_index() noexcept;
  Worker* spawn(std::uint64_t number, std::string& failure) noexcept;
  Finishing finishing() const noexcept;
  template <class Visit>
  void for_each(Visit visit) const;

  Owner& owner_;
  PoolMutex& mutex_;
  const Limits& limits_;
  SlotQueue& slots_;
  const ThreadStarter& starter_;
  const std::size_t stack_size_;

  Atomic<std::int64_t> awake_{0};
  Atomic<bool> has_stalled_{false};
  std::mutex join_mutex_;

  std::int64_t starting_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  std::int64_t live_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  std::int64_t leaving_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  Link workers_ CREWPOOL_GUARDED_BY(mutex_);  // the live ones
  std::unique_ptr<os::Thread> last_to_leave_ CREWPOOL_GUARDED_BY(mutex_);
  WaitList sleepers_ CREWPOOL_GUARDED_BY(mutex_);
  WaitList start_waiters_ CREWPOOL_GUARDED_BY(mutex_);

  std::uint64_t threads_named_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  std::size_t indexes_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  std::vector<std::size_t> free_indexes_ CREWPOOL_GUARDED_BY(mutex_);  // has room for all
  std::string last_failure_ CREWPOOL_GUARDED_BY(mutex_);

  std::int64_t begun_outside_queue_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  std::int64_t finished_by_departed_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  PoolStats totals_ CREWPOOL_GUARDED_BY(mutex_){};  // without the counts of live workers
};

}  // namespace crewpool::detail
