#pragma once

#include <crewpool/platform/atomic.hpp>

#include <cstddef>
#include <cstdint>

namespace crewpool::detail {

// What every thread writes is split into this many parts, so that they rarely share one.
inline constexpr std::size_t shard_count = 16;

// Threads get their shards in rotation, which collides less than a hash would.
inline std::uint8_t shard_of_this_thread() noexcept {
  static constinit Atomic<std::uint8_t> next{0};       // relaxed: any answer is right
  static constinit thread_local std::uint8_t own = 0;  // zero until it needs one
  if (own == 0) [[unlikely]] {
    own = shard_count + next.fetch_add(1, relaxed) % shard_count;
  }
  return own % shard_count;
}

}  // namespace crewpool::detail
