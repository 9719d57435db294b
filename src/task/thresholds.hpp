#pragma once

// How much it takes to reach some paths. In a header of their own, so that a model checker can
// replace them.

#include <cstddef>
#include <cstdint>

namespace crewpool::detail {

inline constexpr std::int64_t tombstones_worth_a_purge = 1024;
inline constexpr std::uint64_t timers_before_a_lease = 16;
inline constexpr std::size_t timeouts_left_alone = 512;
inline constexpr std::size_t members_in_block = 20;

}  // namespace crewpool::detail
