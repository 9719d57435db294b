#pragma once

#include <crewpool/future/detail/holding.hpp>

#include "platform/spare_threads.hpp"
#include "schedule/timetable.hpp"

namespace crewpool::detail {

// A timer that needs no worker, and leaves whatever may run user code to a spare thread.
class SpareTimer : public Holding<void, Timer> {
 protected:
  SpareTimer() = default;

  virtual void on_timekeeper() noexcept {}
  // Must finish the timer.
  virtual void on_spare_thread() noexcept = 0;

 private:
  void run(Ref<Timer> self) noexcept final {
    if (!start()) return timetable().retire(*this, {});
    on_timekeeper();
    self.detach();
    // Nobody but a manual clock waits for what a timeout sets off.
    if (is_timeout() && timetable().clock().is_real()) {
      timetable().retire(*this, one_run);
      return run_on_spare_thread([this] { on_spare_thread(); });
    }
    run_on_spare_thread([this] {
      const AsyncWork::Scope scope(timetable().async_work());
      on_spare_thread();
      timetable().retire(*this, one_run);
    });
  }

  void perform(CurrentTask& /*task*/) noexcept final { std::unreachable(); }
};

void start_timeout(FutureState& target, Timetable& timetable, Duration limit);

}  // namespace crewpool::detail
