#pragma once

#include <atomic>
#include <cstddef>

namespace crewpool::detail {

// Every atomic in the library is spelled with this alias, so a model checker can replace it.
template <class T>
using Atomic = std::atomic<T>;

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;

inline constexpr std::size_t cache_line = 64;
// Processors fetch lines in adjacent pairs, so words that different threads write stand this far
// apart.
inline constexpr std::size_t false_sharing_range = 2 * cache_line;

}  // namespace crewpool::detail
