#pragma once

// What a running task can learn about the thread it runs on.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/override.hpp>
#include <crewpool/task/context.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <stop_token>

#include "task/error_sink.hpp"

namespace crewpool::detail {

class CurrentTask;
class ExecutorHooks;
class FutureState;
class PendingSet;
class PoolQueue;

// How many tasks a worker has finished, and whether it is in one. Only that worker writes it.
class TaskProgress {
 public:
  struct Reading {
    std::int64_t finished;
    bool in_task;
  };

  // Pairs with read(): whoever finds the worker in a task finds that task out of the queue.
  void begin() noexcept { steps_.store(steps_.load(relaxed) + 1, release); }
  // May be repeated. Relaxed: the future that settles next, or the pool's lock, publishes it.
  void finish() noexcept { steps_.store((steps_.load(relaxed) + 1) & ~std::int64_t{1}, relaxed); }
  Reading read() const noexcept {
    const std::int64_t steps = steps_.load(acquire);
    return {steps / 2, steps % 2 == 1};
  }

 private:
  Atomic<std::int64_t> steps_{0};
};

// Whoever runs tasks: a worker, or a submitter running its own.
struct Runner {
  enum class Ending : std::uint8_t { none, normal, failed };

  std::stop_token stop;
  std::shared_ptr<const ErrorSink> errors;
  // Set just before the running task's future settles. Whoever sees the future settled sees this
  // too, through the future's own release and acquire.
  Atomic<Ending> ending{Ending::none};
  // Set with `ending`: only hooks can run user code before the worker's next look at the queue.
  Atomic<bool> ends_unhindered{false};
  bool has_task_hooks = false;
  TaskProgress progress{};
};

// Trivially destructible, so that access needs no guard and still works during thread exit.
struct ThisThread {
  const ContextValues* context;  // owns a reference
  Runner* runner;
  PoolQueue* pool;  // the pool that this thread takes tasks from
  CurrentTask* task;
  ExecutorHooks* executor;                    // the one whose task it is running
  const std::shared_ptr<PendingSet>* woken;   // counts the coroutines that this thread wakes
  FutureState* started;                       // owns a reference: see coroutine_start.hpp
  std::chrono::nanoseconds last_delay_start;  // so that no two of its timers start at one tick
  bool keeps_time;                            // so it must run no user code
  bool has_submitted;                         // since it last caught up with the queue's tail
};

inline constinit thread_local ThisThread this_thread{};

// For work that ends no task of this thread's, and so must not change how that one ended.
class SideWork {
 public:
  SideWork() noexcept
      : runner_(this_thread.runner),
        ending_(runner_ != nullptr ? runner_->ending.load(relaxed) : Runner::Ending::none) {}
  ~SideWork() {
    if (runner_ != nullptr) runner_->ending.store(ending_, relaxed);
  }
  SideWork(const SideWork&) = delete;
  SideWork& operator=(const SideWork&) = delete;

 private:
  Runner* runner_;
  Runner::Ending ending_;
};

}  // namespace crewpool::detail
