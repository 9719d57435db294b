#pragma once

#include <crewpool/schedule/time.hpp>

namespace crewpool::detail {

// A random span of up to `most`. Thread-safe.
Ticks draw_jitter(Duration most) noexcept;

}  // namespace crewpool::detail
