#pragma once

// Future::with_timeout.

#include <crewpool/compose/input.hpp>
#include <crewpool/platform/export.hpp>

namespace crewpool {
namespace detail {

// A race between an input and a timer, each of which cancels the other.
class CREWPOOL_API Timeout : public WithInputs<FutureState>, private Listener {
 public:
  // Takes over a reference, also when it throws. `input` is taken only if nothing throws.
  void start(FutureBase& input, Scheduler& scheduler, Duration limit);

 protected:
  virtual Outcome store_result_from(FutureState& source) noexcept = 0;

 private:
  void expire();
  void on_settled() noexcept override;
  void list_inputs(Inputs& inputs, Purpose purpose) override;

  Input input_;
  Input timer_;
};

template <class T>
struct TimeoutOf final : Relaying<T, Timeout> {
  TimeoutOf() = default;
};

}  // namespace detail

template <class T>
Future<T> Future<T>::with_timeout(Scheduler& scheduler, Duration limit) && {
  if (done()) return Future(take_state());
  auto* timeout = new detail::TimeoutOf<T>;
  Future<T> future{detail::Ref<detail::FutureState>(timeout)};
  timeout->start(*this, scheduler, limit);
  return future;
}

}  // namespace crewpool
