#pragma once

// The coroutine that this thread started last, until the thread has shown that the starting call is
// over. CoroutineState says why that matters.

#include <crewpool/future/detail/state.hpp>

#include "task/this_thread.hpp"

namespace crewpool::detail {

// The last thing that the starting call does.
void remember_start(FutureState& coroutine) noexcept;
// May destroy that coroutine's parameters, so the caller holds no lock.
void confirm_remembered_start() noexcept;

// For a thread that is about to wait, or has ended a task.
inline void confirm_start() noexcept {
  if (this_thread.started != nullptr) [[unlikely]] {
    confirm_remembered_start();
  }
}

}  // namespace crewpool::detail
