#include <crewpool/crewpool.hpp>

#include <cstddef>
#include <utility>

#include "workloads/timers.hpp"

namespace {

using bench::Clock;

class Timers {
 public:
  class Timer {
   public:
    template <class F>
    Timer(Timers& timers, Clock::duration delay, F task)
        : future_(timers.scheduler_.schedule(delay, std::move(task))) {}

    bool cancel() { return future_.cancel(); }

    template <class F>
    bool reset(Clock::duration delay, F) {
      return future_.reschedule(delay);
    }

   private:
    crewpool::ScheduledFuture<void> future_;
  };

  struct Alarm {
    template <class F>
    Alarm(Timers& timers, Clock::duration delay, F task) {
      static_cast<void>(timers.scheduler_.schedule(delay, std::move(task)));
    }
  };

  explicit Timers(std::size_t workers) : pool_(workers) {}

  template <class F>
  void repeat(Clock::duration initial, Clock::duration period, F task) {
    static_cast<void>(scheduler_.schedule_at_fixed_rate(initial, period, std::move(task)));
  }

 private:
  crewpool::ThreadPool pool_;
  crewpool::Scheduler scheduler_{pool_};
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(argc, argv,
                               {bench::timer_rows<Timers>(), bench::timer_scaling_rows<Timers>()});
}
