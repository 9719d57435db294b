#pragma once

// One worker's life: take a task, or search for one, or sleep, or leave. It lies on that worker's
// stack, and owns what the worker has learnt about when to spin and when to stand by.
//
// Invariant: while a task waits and a worker sleeps, someone holds the search. Its holder either
// takes a task, and then hands the search to a sleeper if more wait, or gives it up under the lock,
// where the unlock looks again. So producers wake nobody while a worker is looking, and a burst
// wakes its workers one after another.

#include "pool/admission.hpp"
#include "pool/contention_estimate.hpp"
#include "pool/lifecycle.hpp"
#include "pool/task_runner.hpp"
#include "pool/worker_lender.hpp"

namespace crewpool::detail {

class WorkerLoop {
 public:
  // The parts of its pool that it uses.
  struct Parts {
    PoolMutex& mutex;
    const Limits& limits;
    const RunStatus& status;
    Drain& drain;
    WorkQueue& queue;
    WorkerSet& workers;
    Admission& admission;
    Lifecycle& lifecycle;
    WorkerLender& lender;
    const TaskRunner& runner;
  };

  WorkerLoop(const Parts& pool, Worker& self) noexcept
      : pool_(pool), slots_(pool.queue.slots()), self_(self) {}

  // Returns once the worker has left its WorkerSet.
  void run(Task& first);

 private:
  enum class FirstLook { short_one, long_one };

  void take_tasks();
  void run_entry(Worker& self, Task& entry);
  void run_next_steps();
  void skip_tombstone() noexcept;
  Slot* next_slot(SlotQueue& slots, Worker& self);
  bool search();
  void step_back();
  ContentionEstimate::Trial stand_by(FirstLook first,
                                     ContentionEstimate::Span pace = ContentionEstimate::tiny_task);

  // Under the pool's lock, which the first takes.
  bool take_or_sleep(Slot*& taken);
  bool sleep(PoolLock& lock);
  bool await_steps(PoolLock& lock);
  void answer_thief_call(PoolLock& lock);
  bool must_leave() const noexcept;
  bool may_retire() const noexcept;
  void leave() noexcept;

  const Parts pool_;
  SlotQueue& slots_;
  Worker& self_;
  bool searching_ = false;
  ContentionEstimate contention_;
  Spinner spinner_;
};

}  // namespace crewpool::detail
