#pragma once

// A pool's run state, its pause and its stop request. It wakes nobody: Lifecycle does that.
//
//   running  -> shutdown    shutdown() or close()
//   running  -> stop        shutdown_now(), which may also follow shutdown
//   shutdown -> tidying     it has drained, and no thread is left; the same from stop
//   tidying  -> terminated  on_terminated has returned

#include <crewpool/platform/atomic.hpp>
#include <crewpool/pool/stats.hpp>

#include <stop_token>

#include "future/paused_queues.hpp"

namespace crewpool::detail {

class RunStatus {
 public:
  // `queue` is the address by which jobs know the pool.
  explicit RunStatus(const void* queue) : paused_entry_(queue) {}

  // ---- Thread-safe ----

  RunState state() const noexcept { return state_.load(acquire); }  // pairs with advance_to()
  bool running() const noexcept { return state() == RunState::running; }
  // Relaxed: without the pool's lock it is only a hint.
  bool paused() const noexcept { return paused_.load(relaxed); }
  bool lets_tasks_start() const noexcept { return !paused() && state() < RunState::stop; }

  bool stop_requested() const noexcept { return stop_.stop_requested(); }
  std::stop_token stop_token() const noexcept { return stop_.get_token(); }
  void request_stop() noexcept { stop_.request_stop(); }  // runs user code

  // ---- Under the pool's lock ----

  // Also ends a pause. False if it was that far already.
  bool advance_to(RunState next) noexcept {
    if (next <= state()) return false;
    state_.store(next, release);  // pairs with state()
    set_paused(false);
    return true;
  }

  // False if that changes nothing. Only a running pool can pause.
  bool set_paused(bool pauses) noexcept {
    if (pauses == paused() || (pauses && !running())) return false;
    paused_.store(pauses, relaxed);
    paused_entry_.set(pauses);
    return true;
  }

 private:
  Atomic<RunState> state_{RunState::running};
  Atomic<bool> paused_{false};
  std::stop_source stop_;
  PausedQueue paused_entry_;
};

}  // namespace crewpool::detail
