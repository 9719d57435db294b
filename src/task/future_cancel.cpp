// Cancelling a future, and all that it waits for. This cannot fail, so it takes no memory, and it
// does not recurse, since a chain may be a million steps long.

#include <crewpool/task/future_state.hpp>

#include <utility>

namespace crewpool::detail {

// The last links to itself: listen() would take a null for a vacancy.
void FutureStack::push(Ref<FutureState> state) noexcept {
  state->listener_.store(top_ != nullptr ? top_ : state.get(), relaxed);
  top_ = state.detach();
}

Ref<FutureState> FutureStack::pop() noexcept {
  if (top_ == nullptr) return {};
  auto* next = static_cast<FutureState*>(top_->listener_.load(relaxed));
  return Ref(std::exchange(top_, next != top_ ? next : nullptr));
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
  explicit Canceller(FutureStack* still_running) noexcept : still_running_(still_running) {}

  void go_on_from(FutureState& cancelled) noexcept {
    visit(cancelled);
    while (const Ref<FutureState> next = unvisited_.pop()) visit(*next);
  }

 private:
  void visit(FutureState& cancelled) noexcept {
    cancelled.list_inputs(*this, Purpose::cancel);
    if (still_running_ != nullptr && cancelled.body_runs()) {
      still_running_->push(another_ref(cancelled));
    }
  }

  void add(Ref<FutureState> input) noexcept override {
    if (const std::uint32_t references = input->cancel_alone()) {
      input->unref(references);
      unvisited_.push(std::move(input));
    }
  }

  FutureStack* const still_running_;
  FutureStack unvisited_;
};

bool FutureState::cancel(FutureStack* still_running) noexcept {
  const std::uint32_t references = cancel_alone();
  if (references == 0) return false;
  Canceller(still_running).go_on_from(*this);
  unref(references);
  return true;
}

// Returns the references that it leaves the caller to give up: none if it had settled.
std::uint32_t FutureState::cancel_alone() noexcept {
  // It takes a reference, since the captures that go next may own the caller's future.
  const std::uint32_t before = update(is_pending, [](std::uint32_t word) {
    word |= static_cast<std::uint32_t>(Outcome::cancelled) | claimed;
    return (word & ~(queued | sleepers)) + one_reference;
  });
  if (!is_pending(before)) return 0;
  const std::uint32_t references = withdraw() ? 2 : 1;
  on_cancel(before);
  announce(before);
  return references;
}

bool FutureState::cancel_and_wait() {
  const Ref<FutureState> held = another_ref(*this);  // the task's captures may own the future
  FutureStack still_running;
  const bool settled_it = cancel(&still_running);
  while (const Ref<FutureState> state = still_running.pop()) state->wait_for_body();
  wait_for_body();
  return settled_it;
}

}  // namespace crewpool::detail
