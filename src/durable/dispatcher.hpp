// The side of a replica that runs claimed jobs on the user's pool.
//
// The pool gets runners. A runner picks its job only once a worker starts it, so a job in a slow,
// paused or discarded queue has not started, and can be given back.
#pragma once

#include <condition_variable>
#include <memory>

#include "durable/database_clock.hpp"
#include "durable/replica_state.hpp"
#include "durable/reporter.hpp"

namespace crewpool::durable::detail {

// What a replica's two sides borrow, until it is closed and its handlers have ended.
struct Services {
  Backend& backend;
  ThreadPool& pool;
  ThreadPool& callbacks;
  Scheduler& timers;
  Reporter& reporter;
  DatabaseClock& clock;
  const Registrations& registrations;
};

// Runners may keep it alive after its replica, and then touch only its ReplicaState.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  Dispatcher(const Services& services, std::size_t concurrency, Micros lease)
      : services_(services), state_(services.registrations, concurrency, lease) {}

  ReplicaState& state() { return state_; }

  // Gives the pool a runner for each job that may start. False if the pool refuses one. It lets go
  // of the state's lock meanwhile.
  bool dispatch(Lock& lock);
  // Once the worklist is closed, waits until nobody is calling the pool.
  void release_pool();

  bool is_calling_thread_in_handler() const;

 private:
  class Runner;

  void run_jobs();
  void finish(const RunPtr& run, std::exception_ptr error, Lock& lock);

  const Services services_;
  ReplicaState state_;       // its lock guards the rest
  std::size_t runners_ = 0;  // in the pool's queue, or on their way there
  std::size_t posting_ = 0;  // threads in a call of the pool
  std::condition_variable posted_;
};

}  // namespace crewpool::durable::detail
