#pragma once

// In a header of its own, so that a model checker can replace it.

#include <cstdint>

namespace crewpool::detail {

inline constexpr std::uint32_t slots_in_block = 511;

}  // namespace crewpool::detail
