#pragma once

#include <crewpool/pool/detail/fork.hpp>

#include "pool/fork_join/caller.hpp"

namespace crewpool::detail {

class Deque;
class Team;

// What the nested forks of one thread have in common, so that none has to record it. A thread opens
// one for its outermost call, for a stolen piece, and where its pool, task or context has changed.
struct ForkScope {
  const ThreadPool* owner;  // only compared, since a piece may destroy it
  Team& team;
  Deque& deque;
  Fork* stolen;  // the fork of another thread that all of these are part of, if any
  Caller caller;
  const ForkScope* outer = innermost;

  static inline constinit thread_local const ForkScope* innermost = nullptr;
};

// Whether `ancestor` cannot end before `fork`, which a thief of it has made, directly or not.
inline bool descends_from(const Fork& fork, const Fork& ancestor) noexcept {
  const Fork* above = fork.scope->stolen;
  while (above != nullptr && above != &ancestor) above = above->scope->stolen;
  return above != nullptr;
}

}  // namespace crewpool::detail
