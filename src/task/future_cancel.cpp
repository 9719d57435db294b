// Cancelling a future, and all that it waits for. This cannot fail, so it takes no memory, and it
// does not recurse, since a chain may be a million steps long.

#include <crewpool/task/future_state.hpp>

#include <utility>

#include "platform/os.hpp"
#include "task/announcer.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// The last links to itself: listen() would take a null for a vacancy.
void FutureStack::push(Ref<FutureState> state) noexcept {
  state->listener_.store(top_ != nullptr ? top_ : state.get(), relaxed);
  top_ = state.detach();
}

FutureState* FutureStack::below(const FutureState& state) noexcept {
  auto* next = static_cast<FutureState*>(state.listener_.load(relaxed));
  return next != &state ? next : nullptr;
}

Ref<FutureState> FutureStack::pop() noexcept {
  return Ref(top_ != nullptr ? std::exchange(top_, below(*top_)) : nullptr);
}

void FutureStack::wait_for_bodies() const {
  for (FutureState* state = top_; state != nullptr; state = below(*state)) state->wait_for_body();
}

void FutureStack::clear() noexcept {
  while (pop()) continue;
}

bool FutureStack::listen_for_a_body(Listener& listener) noexcept {
  while (const Ref<FutureState> state = pop()) {
    if (state->listen_for_body(listener)) return true;
  }
  return false;
}

class FutureState::Canceller final : public Inputs {
 public:
  void cancel_inputs_of(FutureState& root, FutureStack* still_running) noexcept {
    root.list_inputs(*this, Purpose::cancel);
    while (Ref<FutureState> input = unvisited_.pop()) {
      input->list_inputs(*this, Purpose::cancel);
      if (still_running == nullptr) still_running = root.stragglers();
      if (still_running != nullptr && input->has_any(running)) {
        still_running->push(std::move(input));
      }
    }
  }

 private:
  void add(Ref<FutureState> input) noexcept override {
    if (const std::uint32_t references = input->cancel_alone()) {
      input->end_cancelling(references);
      unvisited_.push(std::move(input));
    }
  }

  FutureStack unvisited_;
};

bool FutureState::cancel(FutureStack* still_running) noexcept {
  const RunningBody cannot_wait_for_itself(this);  // from a stop callback or a destructor
  const std::uint32_t references = cancel_alone();
  if (references == 0) return false;
  Canceller().cancel_inputs_of(*this, still_running);
  if (still_running != nullptr) still_running->push(another_ref(*this));
  end_cancelling(references);
  return true;
}

// Returns the references that it leaves the caller to give up: none if it had settled.
std::uint32_t FutureState::cancel_alone() noexcept {
  // It takes a reference, since the captures that go next may own the caller's future.
  const std::uint32_t before = update(is_pending, [](std::uint32_t word) {
    word |= static_cast<std::uint32_t>(Outcome::cancelled) | claimed | cancelling;
    return (word & ~(queued | sleepers | listened)) + one_reference;
  });
  if (!is_pending(before)) return 0;
  const std::uint32_t references = withdraw() ? 2 : 1;
  if (before & sleepers) wake(&word_, before);  // first: a capture's destructor may wait for one
  on_cancel(before);
  if (before & listened) Announcer::tell(listener());
  return references;
}

void FutureState::end_cancelling(std::uint32_t references) noexcept {
  // Pairs with has_any(), and with the other owners as in unref().
  const os::Word* address = &word_;
  const std::uint32_t ours = references * one_reference;
  const std::uint32_t before = word_.fetch_sub(ours + cancelling, acq_rel);
  if (before & slept_on) os::wake(address);
  if (before < ours + one_reference) delete this;
}

bool FutureState::cancel_and_wait() {
  const Ref<FutureState> held = another_ref(*this);  // the task's captures may own the future
  const bool settled_it = cancel();
  wait_for_body();
  return settled_it;
}

}  // namespace crewpool::detail
