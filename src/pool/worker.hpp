#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/link.hpp>

#include <cstdint>
#include <memory>

#include "platform/os.hpp"
#include "platform/spin.hpp"
#include "pool/observer.hpp"
#include "pool/slot_queue.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// A count that one thread adds to and any thread reads, so adding needs no atomic operation.
class Tally {
 public:
  void add(std::uint64_t amount = 1) noexcept { count_.store(read() + amount, relaxed); }
  // Relaxed: a worker goes idle after it counts, so the queue's head orders a reading at rest.
  std::uint64_t read() const noexcept { return count_.load(relaxed); }

 private:
  Atomic<std::uint64_t> count_{0};
};

struct alignas(false_sharing_range) Worker : Link, Host {
  // Its own thread's alone.
  SlotQueue::Reader reader;
  bool searching = false;
  unsigned short_looks = 0;  // see Pool::step_back()
  unsigned short_looks_wanted = 4;
  Interlude interlude;
  Spinner spinner;

  Tally completed;
  Tally failed;

  // Written by the thread that starts it, before that fills first_task. The new thread touches
  // nothing until it has taken from there.
  std::uint64_t number = 0;
  bool starts_idle = false;
  std::unique_ptr<WorkerObserver> observer;  // null without metrics
  std::unique_ptr<os::Thread> thread;        // null if its factory started it, yet reported failure
  Slot first_task;
};

}  // namespace crewpool::detail
