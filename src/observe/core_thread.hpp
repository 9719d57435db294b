#pragma once

#include <crewpool/schedule/scheduler.hpp>

namespace crewpool::detail {

// Gives a new scheduler's own pool a worker that never retires, so that its job still runs once the
// process can start no more threads. Throws std::system_error if it gets none.
CREWPOOL_API void prestart_core_thread(const Scheduler& scheduler);

}  // namespace crewpool::detail
