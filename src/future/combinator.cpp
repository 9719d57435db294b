#include <crewpool/future/detail/combinator.hpp>

#include <utility>

#include "future/trampoline.hpp"

namespace crewpool::detail {

Combinator::Combinator(FutureList futures) : FutureState(Stage::running), inputs_(futures.size()) {
  for (const FutureBase* future : futures) {
    if (!future->valid()) throw_no_state();
  }
}

void Combinator::take_inputs(FutureList futures) noexcept {
  auto input = inputs_.begin();
  for (FutureBase* future : futures) (input++)->initialize(FutureAccess::take_state(*future));
}

void Combinator::cancel_inputs() noexcept {
  for (Input& input : inputs_) {
    if (const Ref<FutureState> state = input.get()) state->cancel();
  }
}

void Combinator::on_stop(StateWord /*before*/) noexcept {
  cancel_inputs_.owner = another_ref(*this);
  Trampoline::notify(cancel_inputs_);
}

void Combinator::CancelInputs::notify() noexcept { std::exchange(owner, {})->cancel_inputs(); }

}  // namespace crewpool::detail
