#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/when_any.hpp>

#include <ranges>
#include <utility>

#include "task/require.hpp"

namespace crewpool::detail {

Race::Race(FutureList futures)
    : Combinator(futures), listeners_(futures.size()), unfinished_(futures.size()) {
  if (futures.empty()) throw_invalid("futures", "empty", "when_any needs at least one");
}

// The race cannot finish before its last input has a listener, and the caller has its future.
void Race::begin(FutureList futures) noexcept {
  take_inputs(futures);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    listeners_[i].race = this;
    inputs_[i].peek()->listen(listeners_[i], Listener::Role::until_settled);
  }
}

void Race::InputListener::notify() noexcept { race->on_input(*this); }

// Called when an input has settled, and again when it has finished, if that is later.
void Race::on_input(InputListener& listener) noexcept {
  const auto index = static_cast<std::size_t>(&listener - listeners_.data());
  FutureState& input = *inputs_[index].peek();
  Result result;
  const bool wins = !decided_.exchange(true, relaxed);
  if (wins) {
    const TaskScope deciding(this);
    cancel_inputs();
    if (!settled()) result = store_winner(index, input);
    // Before the reader can ask for more, so that a channel's items stay in order. Newest first.
    for (const Input& other : inputs_ | std::views::reverse) {
      if (other.peek()->outcome() == Outcome::value) other.peek()->drop_value();
    }
  }
  // If nothing is left to wait for, it settles and finishes in one step.
  const bool is_last = input.finished() && unfinished_.load(acquire) == 1;
  if (wins && !is_last) settle(std::exchange(result, {}));
  if (input.try_listen(listener, Listener::Role::until_finished)) return;
  // Both acquires pair with the other inputs' releases here.
  if (!is_last && unfinished_.fetch_sub(1, acq_rel) > 1) return;
  {
    const TaskScope releasing(this);
    for (Input& each : inputs_) each.take();
  }
  finish(std::move(result));
}

void Race::list_inputs(Inputs& inputs) {
  for (Input& input : inputs_) {
    settled() ? input.list_if_outstanding(*this, inputs) : input.list(*this, inputs);
  }
}

}  // namespace crewpool::detail
