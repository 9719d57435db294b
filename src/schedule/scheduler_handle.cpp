#include <crewpool/schedule/detail/scheduler_handle.hpp>

#include "schedule/spare_timer.hpp"

namespace crewpool::detail {
namespace {

class Call final : public SpareTimer {
 public:
  explicit Call(Task& call) noexcept : call_(std::move(call)) {}
  Task take_call() noexcept { return std::move(call_); }
  Purpose purpose() const noexcept override { return Purpose::sleep; }

 private:
  void on_spare_thread() noexcept override {
    take_call()();
    finish(Outcome::value);
  }
  void drop_body() noexcept override { call_ = {}; }

  Task call_;
};

}  // namespace

SchedulerHandle::SchedulerHandle(Scheduler& scheduler)
    : timetable_(SchedulerAccess::timetable(scheduler)) {
  timetable_->refuse_if_inherited();
}

Instant SchedulerHandle::now() const noexcept {
  return Instant(timetable_->clock().read(ClockKind::steady));
}

bool SchedulerHandle::keeps_real_time() const noexcept { return timetable_->clock().is_real(); }

void SchedulerHandle::start_timeout(FutureState& target, Duration limit) const {
  detail::start_timeout(target, *timetable_, limit);
}

Ref<FutureState> SchedulerHandle::try_call_at(Instant time, Task& call) const noexcept {
  Ref<Call> timer;
  try {
    timer = Ref<Call>(new Call(call));
    timetable_->add(*timer, {Deadline(time)});
    return timer;
  } catch (const std::exception&) {
    if (timer) {
      call = timer->take_call();
      timer->unref();  // the timetable's
    }
    return {};
  }
}

}  // namespace crewpool::detail
