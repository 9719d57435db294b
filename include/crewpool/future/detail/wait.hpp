#pragma once

// Blocking on a future.

#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/export.hpp>

namespace crewpool::detail {

// A worker meanwhile runs what the future needs of its own pool.
CREWPOOL_API void wait(FutureState& state, Event event = Event::settled);
CREWPOOL_API bool wait_until(FutureState& state, Instant deadline, Event event = Event::settled);
// The same as wait(), but the calling task's cancellation reaches it, and it then throws Cancelled.
CREWPOOL_API void wait_or_be_cancelled(FutureState& state);
CREWPOOL_API bool cancel_and_wait(FutureState& state);

// For a wait on something other than one future. While this lives, cancelling the calling task
// calls `cancel()` on the canceller's thread.
class CREWPOOL_API CancellableWait {
 public:
  template <class F>
  explicit CancellableWait(const F& cancel) noexcept
      : CancellableWait([](const void* f) noexcept { (*static_cast<const F*>(f))(); }, &cancel) {}
  ~CancellableWait();

  bool cancelled() const noexcept;
  // Afterwards no call of `cancel` is under way or to come. Returns cancelled().
  bool end() noexcept;
  // Throws Cancelled. The awaited bodies must have returned.
  [[noreturn]] void deliver();

 private:
  using Cancel = void (*)(const void* target) noexcept;
  class CREWPOOL_HIDDEN Proxy;

  CancellableWait(Cancel cancel, const void* target) noexcept;

  Ref<Proxy> proxy_;  // null if no cancellation can reach the caller
};

}  // namespace crewpool::detail
