#pragma once

#include <cstdint>

namespace crewpool::stress {

struct FlowFates {
  std::uint64_t received = 0;    // items
  std::uint64_t taken_back = 0;  // by their senders
  std::uint64_t permits = 0;     // that were held and given back
};

// Passes permits and items among threads and coroutines whose waits are cancelled and time out.
void play_flows(std::uint64_t seed, FlowFates& fates);

}  // namespace crewpool::stress
