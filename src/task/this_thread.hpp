#pragma once

// What a running task can learn about the thread it runs on.

#include <crewpool/platform/atomic.hpp>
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

// Gives a variable another value for a scope.
template <class T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), previous_(std::exchange(variable, value)) {}
  ~Override() { variable_ = previous_; }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  T& variable_;
  T previous_;
};

// Replaces the thread's whole context for a scope.
class ContextSwap {
 public:
  explicit ContextSwap(Context context) noexcept
      : previous_(std::exchange(this_thread.context, context.detach())) {}
  ~ContextSwap() { const Context ended(std::exchange(this_thread.context, previous_)); }
  ContextSwap(const ContextSwap&) = delete;
  ContextSwap& operator=(const ContextSwap&) = delete;

 private:
  const ContextValues* previous_;
};

}  // namespace crewpool::detail
