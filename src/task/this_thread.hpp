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
class RunningBody;
class WorkerHome;

// Whoever runs tasks: a worker, or a submitter running its own.
struct Host {
  enum class Ending : std::uint8_t { none, normal, failed };

  std::stop_token stop;
  std::shared_ptr<const ErrorSink> errors;
  // Set just before the running task's future settles. Whoever sees the future settled sees this
  // too, through the future's own release and acquire.
  Atomic<Ending> ending{Ending::none};
  // Set with it: apart from hooks, no user code comes before the worker's next look at the queue.
  Atomic<bool> ends_unhindered{false};
};

// Trivially destructible, so that access needs no guard and still works during thread exit.
struct ThisThread {
  const ContextValues* context;  // owns a reference
  Host* host;
  WorkerHome* home;  // the pool that this thread takes tasks from
  const RunningBody* running;
  FutureState* started;  // owns a reference: see coroutine_start.hpp
  std::chrono::nanoseconds last_delay_start;
  std::uint8_t shard;  // zero until it needs one
  bool has_submitted;  // since it last caught up with the queue's tail
};

inline constinit thread_local ThisThread this_thread{};

// Marks the body of a future as running on this thread, so that it never waits for itself.
class RunningBody {
 public:
  explicit RunningBody(const FutureState* state, bool is_whole_task = false) noexcept
      : state_(state),
        outer_(std::exchange(this_thread.running, this)),
        is_whole_task_(is_whole_task) {}
  ~RunningBody() { this_thread.running = outer_; }
  RunningBody(const RunningBody&) = delete;
  RunningBody& operator=(const RunningBody&) = delete;

  const FutureState* state() const noexcept { return state_; }

  // A worker took that body straight from the queue, with no decorator or context.
  static bool is_whole_task(const FutureState* state) noexcept {
    const RunningBody* body = this_thread.running;
    return body != nullptr && body->state_ == state && body->is_whole_task_ &&
           this_thread.context == nullptr;
  }

  static bool belongs_to(const FutureState* state) noexcept {
    for (const RunningBody* body = this_thread.running; body != nullptr; body = body->outer_) {
      if (body->state_ == state) return true;
    }
    return false;
  }

 private:
  const FutureState* state_;
  const RunningBody* outer_;
  bool is_whole_task_;
};

// For work that ends no task of this thread's, and so must not change how that one ended.
class SideWork {
 public:
  SideWork() noexcept
      : host_(this_thread.host),
        ending_(host_ != nullptr ? host_->ending.load(relaxed) : Host::Ending::none) {}
  ~SideWork() {
    if (host_ != nullptr) host_->ending.store(ending_, relaxed);
  }
  SideWork(const SideWork&) = delete;
  SideWork& operator=(const SideWork&) = delete;

 private:
  Host* host_;
  Host::Ending ending_;
};

}  // namespace crewpool::detail
