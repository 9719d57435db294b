#pragma once

#include <crewpool/pool/stats.hpp>

#include <array>
#include <cstddef>

namespace crewpool::detail {

inline const char* state_name(RunState state) {
  constexpr std::array names{"running", "shutdown", "stop", "tidying", "terminated"};
  return names.at(static_cast<std::size_t>(state));
}

}  // namespace crewpool::detail
