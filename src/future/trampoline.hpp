#pragma once

#include <crewpool/future/detail/listener.hpp>

#include <utility>

namespace crewpool::detail {

// Notifies listeners. A listener usually settles another future, so a long chain would recurse once
// a step. Beyond a small depth, listeners wait in a list until the stack has unwound.
class Trampoline {
 public:
  static void notify(Listener& listener) noexcept {
    // What a coroutine starts down here must not wait for it to return.
    if (depth >= deepest && (depth >= 2 * deepest || !listener.only_queues())) {
      listener.next_ = std::exchange(postponed, &listener);
      return;
    }
    ++depth;
    listener.notify();
    if (depth == deepest) notify_postponed();
    --depth;
  }

  // For what ListenerList::take_due() returns.
  static void notify_all(Listener* next) noexcept {
    while (next != nullptr) notify(*std::exchange(next, next->next_));
  }

  // A thread calls this before it blocks, since a postponed listener may be what it waits for.
  static void notify_postponed() noexcept {
    while (postponed != nullptr) std::exchange(postponed, postponed->next_)->notify();
  }

 private:
  static constexpr unsigned deepest = 16;
  static inline constinit thread_local unsigned depth = 0;
  static inline constinit thread_local Listener* postponed = nullptr;
};

}  // namespace crewpool::detail
