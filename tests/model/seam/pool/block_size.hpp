#pragma once

// Stands in for the library's header of this name, so that a few tasks fill and reuse a block.

#include <cstdint>

namespace crewpool::detail {

inline constexpr std::uint32_t slots_in_block = 3;

}  // namespace crewpool::detail
