#pragma once

// What a running task can learn about the thread it runs on.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/override.hpp>
#include <crewpool/task/context.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <utility>

#include "task/error_sink.hpp"

namespace crewpool::detail {

class FutureState;
class WorkerHome;

// Whoever runs tasks: a worker, or a submitter running its own.
struct Host {
  enum class Ending : std::uint8_t { none, normal, failed };

  std::stop_token stop;
  std::shared_ptr<const ErrorSink> errors;
  // Set just before the running task's future settles. Whoever sees the future settled sees this
  // too, through the future's own release and acquire.
  Atomic<Ending> ending{Ending::none};
};

struct RunningBody {
  const FutureState* state;
  const RunningBody* outer;
};

// Trivially destructible, so that access needs no guard and still works during thread exit.
struct ThisThread {
  const ContextValues* context;  // owns a reference
  Host* host;
  WorkerHome* home;  // the pool that this thread takes tasks from
  const RunningBody* running;
  std::chrono::nanoseconds last_delay_start;
  std::uint8_t shard;  // zero until it needs one
  bool has_submitted;  // since it last caught up with the queue's tail
};

inline constinit thread_local ThisThread this_thread{};

}  // namespace crewpool::detail
