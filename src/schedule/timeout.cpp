#include <crewpool/future/detail/holding.hpp>
#include <crewpool/platform/override.hpp>
#include <crewpool/schedule/timeout.hpp>

#include "schedule/timetable.hpp"
#include "task/make_error.hpp"
#include "task/spare_threads.hpp"

namespace crewpool::detail {
namespace {

// A timer that stops its target, and that is cancelled when the target settles. There is no second
// future in between, so the target's own word decides whether its result or the timeout came first.
class Timeout final : public Holding<void, Timer>, Listener {
 public:
  explicit Timeout(FutureState& target) noexcept : target_(another_ref(target)) {}

  // Takes over the reference that a future would have.
  void listen_to(FutureState& target) noexcept {
    if (!target.try_listen(*this, Role::until_settled, StateWord::timed)) notify();
  }

  Purpose purpose() const noexcept override { return Purpose::timeout; }

 private:
  void notify() noexcept override {
    cancel();
    unref();
  }

  // The target fails here and now. All that may run user code is left to a spare thread.
  void run(Ref<Timer> self) noexcept override {
    Timetable& owner = timetable();
    if (!start()) return owner.let_go(*this, {});
    Result late = Result::of(make_error<TimedOut>("crewpool: a future did not settle in time"));
    late.pass_to_step(owner.pool().errors());
    stop_ = target_->begin_stop(late);
    late.dismiss();
    // A manual clock waits for the rest. Nobody else does.
    const bool is_awaited = !owner.clock().is_real();
    if (!is_awaited) owner.let_go(*this, one_run);
    self.detach();
    run_on_spare_thread([this, is_awaited] { is_awaited ? finish_awaited() : finish_stopping(); });
  }

  void finish_awaited() noexcept {
    Timetable& owner = timetable();
    const Timetable::Serving serving(owner);
    finish_stopping();
    owner.let_go(*this, one_run);
  }

  // Finishes before the target's listeners hear, so that its own finds nothing to cancel.
  void finish_stopping() noexcept {
    const Ref<FutureState> target = std::move(target_);
    const Stop stop = stop_;
    finish(Outcome::value);
    if (stop.references > 0) target->end_stop(stop);
  }

  void perform(CurrentTask& /*task*/) noexcept override { std::unreachable(); }
  void drop_body() noexcept override { target_ = {}; }

  Ref<FutureState> target_;
  Stop stop_{StateWord(0), 0};
};

}  // namespace

void start_timeout(FutureState& target, Scheduler& scheduler, Duration limit) {
  Timetable& timetable = *SchedulerAccess::timetable(scheduler);
  Ref<Timeout> timeout(new Timeout(target));
  timetable.add_adopted(*timeout, TimerPlan::after(limit, timetable.clock()));
  timeout.detach()->listen_to(target);
}

}  // namespace crewpool::detail
