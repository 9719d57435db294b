// What the two sides of a replica share. The Exchanger fills it from the database and stores its
// outcomes, and the Dispatcher runs its jobs on the pool.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "durable/prefetch.hpp"
#include "durable/worklist.hpp"

namespace crewpool::durable::detail {

using Lock = std::unique_lock<std::mutex>;

struct ReplicaState {
  ReplicaState(const Registrations& registrations, std::size_t concurrency, Micros lease)
      : worklist(concurrency, lease), prefetch(registrations) {}

  void count(const Outcome& outcome) {
    succeeded += outcome.succeeded ? 1U : 0U;
    failed += outcome.failure ? 1U : 0U;
  }

  // While a large batch runs, its first outcomes are not worth an exchange of their own.
  bool is_gathering(Steady::time_point now) const {
    return now < gather_until && worklist.waiting() > 0;
  }

  std::mutex mutex;                 // guards the rest
  std::condition_variable changed;  // wakes the Exchanger's threads
  Worklist worklist;
  Prefetch prefetch;
  Steady::time_point gather_until;
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
};

}  // namespace crewpool::durable::detail
