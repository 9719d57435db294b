#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/link.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "platform/os.hpp"
#include "platform/thread_settings.hpp"
#include "pool/counter.hpp"
#include "pool/monitor.hpp"
#include "pool/slot_queue.hpp"
#include "pool/stack_gauge.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

class Job;

// The slot of the task that a new worker carries.
struct FirstTask : Slot {
  int priority = 0;  // written before the slot is filled
};

// What the parts of a pool share about one worker. Its thread owns it.
struct alignas(false_sharing_range) Worker : Link, Runner {
  // Set while the thread takes tasks.
  static inline constinit thread_local Worker* current = nullptr;

  // Its own thread's alone.
  SlotQueue::Reader reader;
  bool has_task_waiting = false;     // below the one that it runs
  int priority = 0;                  // of the task that it runs
  Job* next_step = nullptr;          // started already, and follows the task that it runs
  std::int64_t pool_references = 0;  // that it has taken, less those that it has given up
  SinceLastTask since_last_task;
  StackGauge stack;

  Counter completed;
  Counter failed;

  // Guarded by the pool's lock. How many tasks it had finished when it was last waited for in vain.
  std::int64_t stalled_at = -1;

  // Written by the thread that starts it, before that fills first_task. The new thread touches
  // nothing until it has taken from there.
  std::uint64_t number = 0;  // in its name, and never used again
  std::size_t index = 0;     // used again once it has left
  bool starts_idle = false;
  std::unique_ptr<os::ThreadSettings> inherited;  // null without a thread factory
  std::unique_ptr<WorkerMonitor> monitor;         // null without metrics
  std::unique_ptr<os::Thread> thread;  // null if its factory started it, yet reported failure
  FirstTask first_task;
};

}  // namespace crewpool::detail
