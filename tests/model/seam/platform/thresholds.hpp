#pragma once

// Stands in for the library's header of this name, so that a few tasks reach those paths.

#include <chrono>
#include <cstddef>

namespace crewpool::detail {

// Smaller than any future or timer, whose reuse would hide a use after free.
inline constexpr std::size_t largest_recycled = 24;
inline constexpr std::size_t objects_in_slab = 8;
inline constexpr std::size_t most_slabs = 6;
// A slab that is kept counts as a leak, so a scenario that raises this must lower it again.
inline constinit std::size_t empty_slabs_kept = 0;

inline constexpr std::chrono::microseconds spare_thread_keep_alive{1};

}  // namespace crewpool::detail
