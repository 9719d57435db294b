#include <crewpool/compose/timeout.hpp>
#include <crewpool/schedule/scheduler.hpp>

#include "task/make_error.hpp"

namespace crewpool::detail {

void Timeout::start(FutureBase& input, Scheduler& scheduler, Duration limit) {
  Ref<Timeout> listener(this);
  FutureState& source = FutureAccess::state(input);
  input_.set_first(another_ref(source));  // first: the timer may fire at once
  auto timer = scheduler.schedule(limit, [self = another_ref(*this)] { self->expire(); });
  timer_.exchange(FutureAccess::take_state(timer));
  FutureAccess::take_state(input);
  if (!source.listen(*listener.detach())) on_settled();
}

void Timeout::expire() {
  const Ref<FutureState> late = input_.pending();
  if (!late) return;
  auto error = make_error<TimedOut>("crewpool: a future did not settle in time");
  settle_once([&] {
    late->cancel();
    return store_error(std::move(error));
  });
}

void Timeout::on_settled() noexcept {
  const Ref<Timeout> listener(this);
  Ref<FutureState> input = input_.take();
  const Ref<FutureState> timer = timer_.take();
  settle_once([&] {
    timer->cancel();
    return store_result_from(*std::exchange(input, {}));
  });
  if (outcome() == Outcome::cancelled) timer->cancel();  // our canceller may have found it gone
}

// A wait with a limit does not run its task, but it must not sit on the worker that the timer
// needs.
void Timeout::list_inputs(Inputs& inputs, Purpose purpose) {
  if (!timer_.add_if_pending(inputs) || purpose == Purpose::cancel) input_.add_if_pending(inputs);
}

}  // namespace crewpool::detail
