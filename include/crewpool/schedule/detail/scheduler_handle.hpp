#pragma once

#include <crewpool/schedule/scheduler.hpp>

#include <memory>

namespace crewpool::detail {

// A scheduler's clock, and the timers that need no worker. It stays safe once the scheduler is
// gone, which is then shut down. Thread-safe.
class CREWPOOL_API SchedulerHandle {
 public:
  explicit SchedulerHandle(Scheduler& scheduler);

  Instant now() const noexcept;
  bool keeps_real_time() const noexcept;
  // As Future::with_timeout().
  void start_timeout(FutureState& target, Duration limit) const;
  // Runs `call` on a spare thread at `time`. It is cancelled as a sleep is. Null, leaving `call`
  // alone, if the scheduler is shut down or there is no memory.
  Ref<FutureState> try_call_at(Instant time, Task& call) const noexcept;

 private:
  std::shared_ptr<Timetable> timetable_;
};

}  // namespace crewpool::detail
