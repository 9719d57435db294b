#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/link.hpp>

#include <cstdint>
#include <memory>

#include "platform/os.hpp"
#include "platform/spin.hpp"
#include "pool/monitor.hpp"
#include "pool/restraint.hpp"
#include "pool/slot_queue.hpp"
#include "pool/tally.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

struct alignas(false_sharing_range) Worker : Link, Host {
  // Its own thread's alone.
  SlotQueue::Reader reader;
  bool searching = false;
  bool has_task_waiting = false;  // below the one that it runs
  Restraint restraint;
  Interlude interlude;
  Spinner spinner;

  Tally completed;
  Tally failed;

  // Written by the thread that starts it, before that fills first_task. The new thread touches
  // nothing until it has taken from there.
  std::uint64_t number = 0;
  bool starts_idle = false;
  std::unique_ptr<WorkerMonitor> monitor;  // null without metrics
  std::unique_ptr<os::Thread> thread;      // null if its factory started it, yet reported failure
  Slot first_task;
};

}  // namespace crewpool::detail
