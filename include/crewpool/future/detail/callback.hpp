#pragma once

// For code that takes a future's result out of this library.

#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/task.hpp>

namespace crewpool::detail {

// Keeps `state` alive, and calls `callback` once it has settled; if it was cancelled or holds its
// reader, once it has finished. The callback needs no executor: it runs on the thread that brings
// that about, or on this one, and must not throw. Throws std::bad_alloc, with nothing done.
CREWPOOL_API void call_when_readable(FutureState& state, Task callback);

}  // namespace crewpool::detail
