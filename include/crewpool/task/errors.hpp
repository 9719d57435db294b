#pragma once

#include <stdexcept>

namespace crewpool {

/// A task was refused or discarded. The message names the pool, its state and its counts.
struct Rejected : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A task waited in the queue past its deadline, and was not run.
struct Expired : Rejected {
  using Rejected::Rejected;
};

/// A time limit passed before there was a result.
struct TimedOut : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A future was cancelled, or its task was destroyed unrun. A task may throw this to cancel itself.
/// Cancellation is not an error, so it never reaches `on_error`.
struct Cancelled : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace crewpool
