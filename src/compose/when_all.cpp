#include <crewpool/compose/when_all.hpp>

namespace crewpool::detail {

void Gather::on_settled() noexcept {
  for (std::size_t i = awaited_.load(relaxed); i < inputs_.size(); awaited_.store(++i, release)) {
    if (inputs_[i].peek()->listen(*this)) return;
  }
  const Outcome outcome = store_result();
  for (Input& input : inputs_) input.take();
  finish(outcome);
}

// An error says more than a cancellation, which it may well have caused.
Outcome Gather::store_result() noexcept {
  bool any_cancelled = false;
  for (const Input& input : inputs_) {
    if (input.peek()->outcome() == Outcome::failed) return inherit_outcome(*input.peek());
    any_cancelled = any_cancelled || input.peek()->outcome() == Outcome::cancelled;
  }
  return any_cancelled ? Outcome::cancelled : store_values(inputs_);
}

void Gather::list_inputs(Inputs& inputs, Purpose /*purpose*/) {
  // Pairs with on_settled(), so that cancel_and_wait() sees what those that it skips have done.
  for (std::size_t i = awaited_.load(acquire); i < inputs_.size(); ++i) {
    inputs_[i].add_if_pending(inputs);
  }
}

}  // namespace crewpool::detail
