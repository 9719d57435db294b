#pragma once

#include <crewpool/platform/export.hpp>

#include <exception>
#include <stdexcept>

namespace crewpool {

/// A task was refused or discarded. The message names the pool, its state and its counts.
struct CREWPOOL_API Rejected : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A task waited in the queue past its deadline, and was not run.
struct CREWPOOL_API Expired : Rejected {
  using Rejected::Rejected;
};

/// A time limit passed before there was a result.
struct CREWPOOL_API TimedOut : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A future was cancelled, or its task was destroyed unrun. A task may throw this to cancel itself.
/// Cancellation is not an error, so it never reaches `on_error`.
struct CREWPOOL_API Cancelled : std::runtime_error {
  using runtime_error::runtime_error;
};

namespace detail {
// For catch (...). Never null, as std::current_exception() is for what another language throws.
CREWPOOL_API std::exception_ptr caught() noexcept;
}  // namespace detail

}  // namespace crewpool
