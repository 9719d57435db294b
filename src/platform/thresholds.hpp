#pragma once

// The limits of slabs and spare threads. In a header of their own, so that a model checker can
// replace them.

#include <chrono>
#include <cstddef>

namespace crewpool::detail {

inline constexpr std::size_t largest_recycled = 328;  // bytes
inline constexpr std::size_t objects_in_slab = 64;    // at most
inline constexpr std::size_t empty_slabs_kept = 32;   // of each size
inline constexpr std::size_t most_slabs = 4096;       // of each size, where they are limited

inline constexpr std::chrono::milliseconds spare_thread_keep_alive{250};

}  // namespace crewpool::detail
