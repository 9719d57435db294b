#include <crewpool/schedule/timeout.hpp>

#include "schedule/spare_timer.hpp"
#include "task/make_error.hpp"

namespace crewpool::detail {
namespace {

// A timer that stops its target, and that is cancelled when the target settles. There is no second
// future in between, so the target's own word decides whether its result or the timeout came first.
class Timeout final : public SpareTimer, Listener {
 public:
  explicit Timeout(FutureState& target) noexcept : target_(*another_ref(target).detach()) {}

  // Takes over the reference that a future would have.
  void listen_to(FutureState& target) noexcept {
    if (!target.try_listen(*this, Role::until_settled, StateWord::timed)) notify();
  }

  Purpose purpose() const noexcept override { return Purpose::timeout; }

 private:
  void notify() noexcept override {
    FutureState& target = target_;
    if (timetable().try_abandon(*this)) return target.unref();
    cancel();
    unref();
  }

  // The target fails here and now.
  void on_timekeeper() noexcept override {
    Result late = Result::of(make_error<TimedOut>("crewpool: a future did not settle in time"));
    late.pass_to_step(timetable().pool_client().errors());
    stop_ = target_.begin_stop(late);
    late.dismiss();
  }

  // Finishes the timer before the target's listeners are called, so notify() has nothing to cancel.
  void on_spare_thread() noexcept override {
    const Ref<FutureState> target(&target_);
    const Stop stop = stop_;
    finish(Outcome::value);
    if (stop.references > 0) target->end_stop(stop);
  }

  void drop_body() noexcept override { target_.unref(); }

  FutureState& target_;  // with a reference, until it fires, is cancelled or is abandoned
  Stop stop_{StateWord(0), 0};
};

}  // namespace

void start_timeout(FutureState& target, Scheduler& scheduler, Duration limit) {
  start_timeout(target, *SchedulerAccess::timetable(scheduler), limit);
}

void start_timeout(FutureState& target, Timetable& timetable, Duration limit) {
  Ref<Timeout> timeout(new Timeout(target));
  timetable.add_adopted(*timeout, TimerPlan::after(limit, timetable.clock()));
  timeout.detach()->listen_to(target);
}

}  // namespace crewpool::detail
