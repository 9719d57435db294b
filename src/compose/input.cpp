#include <crewpool/compose/input.hpp>

#include <bit>

#include "platform/spin.hpp"

namespace crewpool::detail {

// Waits until the word is unlocked, makes it `(word & keep) | add`, and returns what it was.
std::uintptr_t Input::replace(std::uintptr_t keep, std::uintptr_t add) noexcept {
  for (Backoff backoff;; backoff.pause()) {
    // Pairs with the other replacements, and with the release in pending().
    std::uintptr_t word = word_.load(relaxed) & ~locked;
    if (word_.compare_exchange_strong(word, (word & keep) | add, acq_rel, relaxed)) return word;
  }
}

Ref<FutureState> Input::exchange(Ref<FutureState> next) noexcept {
  return Ref(std::bit_cast<FutureState*>(replace(0, std::bit_cast<std::uintptr_t>(next.detach()))));
}

void Input::set_first(Ref<FutureState> first) noexcept {
  word_.store(std::bit_cast<std::uintptr_t>(first.detach()), relaxed);  // published with its owner
}

FutureState* Input::peek() const noexcept {
  return std::bit_cast<FutureState*>(word_.load(relaxed) & ~locked);  // only the caller changes it
}

Ref<FutureState> Input::pending() noexcept {
  const std::uintptr_t word = replace(~std::uintptr_t{0}, locked);
  auto* state = std::bit_cast<FutureState*>(word);
  auto shared = state != nullptr && !state->settled() ? another_ref(*state) : Ref<FutureState>();
  word_.store(word, release);
  return shared;
}

// A canceller settles the owner and then reads this input. We write it and then read the owner, so
// one of the two sees the other.
bool Input::await(FutureState& owner, Ref<FutureState> next) noexcept {
  exchange(std::move(next));
  owner.rouse_sleepers();
  return !owner.settled();
}

bool Input::add_if_pending(FutureState::Inputs& list) {
  Ref<FutureState> state = pending();
  if (!state) return false;
  list.add(std::move(state));
  return true;
}

}  // namespace crewpool::detail
