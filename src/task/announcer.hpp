#pragma once

#include <crewpool/task/future_state.hpp>

#include <utility>

namespace crewpool::detail {

// Calls listeners. A listener usually settles another future, so a long chain would recurse once a
// step; beyond a small depth, listeners wait in a list until the stack has unwound.
class Announcer {
 public:
  static void tell(Listener& listener) noexcept {
    if (depth >= deepest) {
      listener.next_postponed_ = std::exchange(postponed, &listener);
      return;
    }
    ++depth;
    listener.on_settled();
    if (depth == deepest) tell_postponed();
    --depth;
  }

  // A thread calls this before it blocks on a future, which a postponed listener may be holding up.
  static void tell_postponed() noexcept {
    while (postponed != nullptr) std::exchange(postponed, postponed->next_postponed_)->on_settled();
  }

 private:
  static constexpr unsigned deepest = 16;
  static inline constinit thread_local unsigned depth = 0;
  static inline constinit thread_local Listener* postponed = nullptr;
};

}  // namespace crewpool::detail
