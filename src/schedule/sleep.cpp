#include <crewpool/future/detail/holding.hpp>
#include <crewpool/schedule/sleep.hpp>

#include "schedule/timetable.hpp"
#include "task/make_error.hpp"

namespace crewpool::detail {
namespace {

// A timer that only settles. Its one listener sends the coroutine to its executor.
class Sleep final : public Holding<void, Timer> {
 public:
  Sleep() = default;
  Purpose purpose() const noexcept override { return Purpose::sleep; }

 private:
  void run(Ref<Timer> self) noexcept override {
    const bool fires = start();
    if (fires) self.detach()->finish(Outcome::value);
    timetable().retire(*this, fires ? one_run : JobCounts{});
  }
  void perform(CurrentTask& /*task*/) noexcept override { std::unreachable(); }
  void drop_body() noexcept override {}
};

constexpr const char* scheduler_has_ended =
    "crewpool: a sleeping coroutine's scheduler is shut down";

}  // namespace

SleepAwaiter::SleepAwaiter(Scheduler& scheduler, Deadline time) noexcept
    : SleepAwaiter(*SchedulerAccess::timetable(scheduler), time) {}

bool SleepAwaiter::await_suspend(std::coroutine_handle<> frame) {
  Ref<Sleep> sleep(new Sleep);
  try {
    timetable_->add_adopted(*sleep, {time_});
  } catch (const Rejected&) {
    sleep = {};
  }
  if (!sleep || sleep->outcome() == Outcome::cancelled)
    return refuse(frame, timetable_, make_error<Cancelled>(scheduler_has_ended));
  input_ = std::move(sleep);
  return await_input(frame, &timetable_->pool_client().executor());
}

void SleepAwaiter::await_resume() const {
  throw_if_cut_short();
  if (input_->outcome() == Outcome::value) return;
  if (coroutine_ != nullptr) coroutine_->note_refusal(timetable_);
  throw Cancelled(scheduler_has_ended);
}

}  // namespace crewpool::detail

namespace crewpool {

detail::SleepAwaiter sleep_for(Scheduler& scheduler, Duration delay) {
  return {scheduler, detail::SchedulerAccess::timetable(scheduler)->clock().in(delay)};
}

}  // namespace crewpool
