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

/// The work that was waited for has been cancelled, or the waiting work has. A body may throw one
/// of its own to cancel itself, which is no error. The one that it got from another future is an
/// error if it escapes a body that nobody cancelled.
struct CREWPOOL_API Cancelled : std::runtime_error {
  using runtime_error::runtime_error;
};

namespace detail {

// A Cancelled that whoever catches it has not asked for. It is an error like any other.
struct CREWPOOL_API UnaskedCancellation : Cancelled {
  using Cancelled::Cancelled;
};

// For catch (...). Never null, as std::current_exception() is for what another language throws.
CREWPOOL_API std::exception_ptr caught() noexcept;
}  // namespace detail

}  // namespace crewpool
