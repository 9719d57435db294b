#include "observe/core_thread.hpp"

#include <system_error>

#include "schedule/timetable.hpp"
#include "task/require.hpp"

namespace crewpool::detail {

void prestart_core_thread(const Scheduler& scheduler) {
  Pool& pool = SchedulerAccess::timetable(scheduler)->pool();
  pool.resize({.core_threads = 1});
  if (pool.prestart(1) == 1) return;
  throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                          "crewpool: pool " + in_quotes(pool.name()) + " could not start a thread");
}

}  // namespace crewpool::detail
