#include <crewpool/compose/when_any.hpp>

#include "task/require.hpp"

namespace crewpool::detail {

std::size_t Race::checked(std::size_t count) {
  if (count == 0) throw_invalid("futures", "empty", "when_any needs at least one");
  if (count > most_references / 2) {
    throw_invalid("the number of futures", std::to_string(count),
                  "when_any takes at most " + std::to_string(most_references / 2));
  }
  return count;
}

void Race::start() noexcept {
  const Ref<Race> starter(this);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    judges_[i].race = another_ref(*this).detach();
    if (!inputs_[i].peek()->listen(judges_[i])) judges_[i].on_settled();
  }
}

void Race::Judge::on_settled() noexcept {
  const Ref<Race> held(race);
  const auto index = static_cast<std::size_t>(this - race->judges_.data());
  Ref<FutureState> input = race->inputs_[index].take();
  race->settle_once([&] {
    for (Input& other : race->inputs_) {
      if (const Ref<FutureState> loser = other.pending()) loser->cancel();
    }
    return race->store_winner(index, *std::exchange(input, {}));
  });
}

void Race::list_inputs(Inputs& inputs, Purpose /*purpose*/) {
  for (Input& input : inputs_) input.add_if_pending(inputs);
}

}  // namespace crewpool::detail
