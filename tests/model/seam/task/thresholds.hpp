#pragma once

// Stands in for the library's header of this name, so that a few tasks reach those paths.

#include <cstddef>
#include <cstdint>

namespace crewpool::detail {

inline constexpr std::int64_t tombstones_worth_a_purge = 2;
inline constexpr std::uint64_t timers_before_a_lease = 0;
inline constexpr std::size_t timeouts_left_alone = 2;
inline constexpr std::size_t members_in_block = 2;

}  // namespace crewpool::detail
