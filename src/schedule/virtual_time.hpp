#pragma once

// The time that a ManualClock shares with those who follow it.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/schedule/time.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

namespace crewpool::detail {

// Something that must hear when virtual time moves.
class ClockFollower {
 public:
  enum class Wait { no, yes };
  // Starts what is due, and may wait for it to end. True if there was anything to do.
  virtual bool catch_up(Wait wait) = 0;
  // Nothing is due sooner than this from now.
  virtual Ticks time_to_next() = 0;
  virtual bool runs_on_this_thread() const noexcept { return false; }

 protected:
  ~ClockFollower() = default;
};

class VirtualTime {
 public:
  explicit VirtualTime(Ticks wall_start);

  Ticks read(ClockKind kind) const noexcept {
    // Relaxed: followers learn of a change through their own locks, in catch_up().
    const Ticks elapsed = elapsed_.load(relaxed);
    const Ticks start = kind == ClockKind::steady ? steady_start_ : wall_start_.load(relaxed);
    return std::min(plus(start, elapsed), end_of_time);
  }

  void add(std::weak_ptr<ClockFollower> follower);
  enum class Pace { step_by_step, at_once };
  void pass(Duration span, Pace pace);
  void step_wall(Duration span);

 private:
  using Followers = std::vector<std::shared_ptr<ClockFollower>>;

  static constexpr Ticks end_of_time = Ticks::max() - Ticks(1);  // "never" never comes

  Followers followers();
  void move_to(Ticks elapsed);
  Followers let_all_catch_up();

  const Ticks steady_start_;
  std::mutex mutex_;  // guards followers_, and writes to the two times
  Atomic<Ticks> elapsed_{};
  Atomic<Ticks> wall_start_;
  std::vector<std::weak_ptr<ClockFollower>> followers_;
};

}  // namespace crewpool::detail
