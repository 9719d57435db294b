#include <crewpool/future/detail/input.hpp>

#include <utility>

namespace crewpool::detail {

Ref<FutureState> Input::exchange(Ref<FutureState> next, Mode mode) noexcept {
  const std::uintptr_t before = word_.lock();
  word_.unlock(std::bit_cast<std::uintptr_t>(next.detach()) | mode);
  return Ref(state_in(before));
}

// Stoppers and watchers write the owner's word and then lock this. We lock it and then read the
// word, so one of the two sees the other.
void Input::await(FutureState& owner, Ref<FutureState> next, Mode mode) noexcept {
  FutureState& awaited = *next;
  exchange(std::move(next), mode);
  const StateWord word = owner.word();
  if (word.has(StateWord::watched)) owner.notify_watchers();
  if (!word.pending() && mode == cancellable) awaited.cancel();
}

Input::Seen Input::look() noexcept {
  const std::uintptr_t word = word_.lock();
  FutureState* state = state_in(word);
  Seen seen{state != nullptr ? another_ref(*state) : Ref<FutureState>(),
            static_cast<Mode>(word & until_finished)};
  word_.unlock(word);
  return seen;
}

Ref<FutureState> Input::get_if_cancellable() noexcept {
  Seen seen = look();
  return seen.mode == cancellable ? std::move(seen.state) : Ref<FutureState>();
}

void Input::list(const FutureState& owner, FutureState::Inputs& inputs) {
  Seen seen = look();
  if (seen.state) inputs.add(std::move(seen.state), seen.awaited_by(owner));
}

// A coroutine replaces its resumption and then finishes the old one. So an input that has reached
// its event may have a successor, without which the owner would seem to be waiting for nothing.
void Input::list_if_outstanding(const FutureState& owner, FutureState::Inputs& inputs) {
  for (Seen seen = look(); seen.state; seen = look()) {
    const Event awaited = seen.awaited_by(owner);
    if (!seen.state->word().reached(awaited)) return inputs.add(std::move(seen.state), awaited);
    if (peek() == seen.state.get()) return;  // word() has acquired any earlier replacement
  }
}

}  // namespace crewpool::detail
