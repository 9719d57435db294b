#pragma once

// The library's side of running under a sanitizer that it may not have been compiled with.

#include <memory>
#include <stop_token>

namespace crewpool::detail {

// Whether a sanitizer must see each allocation and each release of memory.
bool sanitizer_watches_memory() noexcept;

// For a source whose tokens reach users, and a pointer to a user's value. See SharedStdCalls.
void request_stop_visibly(std::stop_source& source) noexcept;
void reset_visibly(std::shared_ptr<const void>& owner) noexcept;

}  // namespace crewpool::detail
