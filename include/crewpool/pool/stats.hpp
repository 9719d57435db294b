#pragma once

#include <cstddef>
#include <cstdint>

namespace crewpool {

/// States only advance. A graceful finish skips `stop`.
enum class RunState {
  running,    ///< Takes work.
  shutdown,   ///< Refuses new work and finishes what is queued.
  stop,       ///< Starts nothing more, and has asked running tasks to stop.
  tidying,    ///< No worker is left, and `on_terminated` is running.
  terminated  ///< Nothing more will happen.
};

/// A snapshot of a pool, exact when the pool is at rest. A plain value.
struct PoolStats {
  std::size_t threads;      ///< Workers, busy or idle.
  std::size_t active;       ///< Threads that are running a task.
  std::size_t largest;      ///< The most threads that the pool has had.
  std::size_t queued;       ///< Tasks that wait for a worker.
  std::uint64_t completed;  ///< Tasks that a worker has finished with, the failed ones included.
  std::uint64_t failed;     ///< Of those, the ones that threw.
  std::uint64_t cancelled;  ///< Tasks cancelled while they were queued.
  std::uint64_t rejected;   ///< Tasks refused or discarded.

  std::uint64_t expired;               ///< Of the completed, those past their queue deadline.
  std::uint64_t ran_on_caller;         ///< Tasks run under WhenFull::caller_runs.
  std::uint64_t overflowed;            ///< Tasks admitted past the queue's capacity.
  std::uint64_t failed_thread_starts;  ///< Attempts to start a thread that failed.
};

}  // namespace crewpool
