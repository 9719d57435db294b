#pragma once

#include <crewpool/platform/export.hpp>
#include <crewpool/schedule/time.hpp>

#include <chrono>
#include <memory>

namespace crewpool {

namespace detail {
class Clock;
class VirtualTime;
}  // namespace detail

/// Virtual time for tests of scheduled code. Any number of schedulers and delay queues can share
/// one. Timeouts of waits, keep-alive and queue deadlines stay in real time.
///
/// Every call is thread-safe. Called from a scheduled job, the three that move time do not wait,
/// which lets a job pretend to take time.
class CREWPOOL_API ManualClock {
 public:
  /// Its wall clock starts at `wall_start`, and its steady clock at the real one's time.
  explicit ManualClock(std::chrono::system_clock::time_point wall_start = {});
  /// A time in any other unit saturates, as a Deadline does.
  template <class Span>
  explicit ManualClock(std::chrono::sys_time<Span> wall_start)
      : ManualClock(std::chrono::floor<std::chrono::system_clock::duration>(
            WallTime(Deadline(wall_start).ticks))) {}
  ManualClock(const ManualClock&) = delete;
  ManualClock& operator=(const ManualClock&) = delete;

  /// Steps through each deadline, and returns once the due runs have ended. A negative span throws
  /// std::invalid_argument.
  void advance(Duration span);
  /// The same in one step, as after a stall.
  void jump(Duration span);
  /// Moves only the wall clock, either way, and returns once the due runs have ended.
  void step_wall(Duration span);

  /// Its steady time.
  SteadyTime now() const;
  /// Its wall-clock time.
  std::chrono::system_clock::time_point wall_now() const;

 private:
  friend class detail::Clock;
  std::shared_ptr<detail::VirtualTime> time_;
};

}  // namespace crewpool
