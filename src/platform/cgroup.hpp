#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace crewpool::detail {

// The tightest CPU quota on this thread's cgroup or any ancestor, in CPUs, rounded up. `root` is
// where /proc and the cgroup mounts are found. Anything unreadable counts as no quota.
std::optional<std::size_t> cgroup_cpu_quota(const std::filesystem::path& root);

}  // namespace crewpool::detail
