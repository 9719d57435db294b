#include <crewpool/platform/cpus.hpp>

#include <algorithm>

#include "platform/cgroup.hpp"
#include "platform/os.hpp"

namespace crewpool {

std::size_t available_cpus() {
  const std::size_t schedulable = detail::os::schedulable_cpus();
  return std::min(schedulable, detail::cgroup_cpu_quota("/").value_or(schedulable));
}

}  // namespace crewpool
