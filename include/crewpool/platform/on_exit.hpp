#pragma once

namespace crewpool::detail {

// Calls `action` on every way out of a scope.
template <class F>
struct OnExit {
  F action;
  ~OnExit() { action(); }
};
template <class F>
OnExit(F) -> OnExit<F>;

}  // namespace crewpool::detail
