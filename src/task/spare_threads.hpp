#pragma once

#include <crewpool/task/task.hpp>

namespace crewpool::detail {

// Runs `task`, which must not throw, on a thread that belongs to no pool. It is for work that has
// no executor, or whose executor is gone. However long a task takes, it delays the next by a
// fraction of a millisecond. With neither memory nor a thread to be had, it runs on the caller.
void run_on_spare_thread(Task task) noexcept;

}  // namespace crewpool::detail
