#include <crewpool/schedule/manual_clock.hpp>

#include <algorithm>

#include "future/coroutine_start.hpp"
#include "platform/shared.hpp"
#include "schedule/clock.hpp"
#include "task/require.hpp"

namespace crewpool {
namespace detail {

// Steady time starts from the real one, so that a real time point is at least near the mark.
VirtualTime::VirtualTime(Ticks wall_start)
    : steady_start_(now().time_since_epoch()), wall_start_(wall_start) {}

void VirtualTime::add(std::weak_ptr<ClockFollower> follower) {
  const std::lock_guard lock(mutex_);
  std::erase_if(followers_, [](const auto& known) { return known.expired(); });
  followers_.push_back(std::move(follower));
}

VirtualTime::Followers VirtualTime::followers() {
  Followers alive;
  const std::lock_guard lock(mutex_);
  for (const auto& known : followers_) {
    if (auto follower = known.lock()) alive.push_back(std::move(follower));
  }
  return alive;
}

void VirtualTime::move_to(Ticks elapsed) {
  const std::lock_guard lock(mutex_);
  elapsed_.store(std::max(elapsed_.load(relaxed), elapsed), relaxed);
}

// One follower's job may give work to another, so all must be found at rest in one pass. Returns
// none if the caller is a job, which must not step through deadlines that it holds up.
VirtualTime::Followers VirtualTime::let_all_catch_up() {
  confirm_start();
  for (;;) {
    Followers all = followers();
    bool any_moved = false;
    const auto tell_all = [&](ClockFollower::Wait wait) {
      for (const auto& follower : all) any_moved = follower->catch_up(wait) || any_moved;
    };
    bool inside = false;
    for (const auto& follower : all) inside = inside || follower->runs_on_this_thread();
    // All hear before any is waited for, since the job of one may wait for another.
    if (inside || all.size() > 1) tell_all(ClockFollower::Wait::no);
    if (inside) return {};
    tell_all(ClockFollower::Wait::yes);
    if (!any_moved || all.size() == 1) return all;
  }
}

void VirtualTime::pass(Duration span, Pace pace) {
  if (span < Duration::zero()) throw_invalid("span", to_text(span), "time cannot run backwards");
  const Ticks target =
      std::min(plus(elapsed_.load(relaxed), span.nanoseconds()), minus(end_of_time, steady_start_));
  for (Followers all = let_all_catch_up(); elapsed_.load(relaxed) < target;
       all = let_all_catch_up()) {
    Ticks next = target;
    for (const auto& follower : all) {
      if (pace == Pace::at_once) break;
      next = std::min(next, plus(elapsed_.load(relaxed), follower->time_to_next()));
    }
    move_to(next);
  }
}

void VirtualTime::step_wall(Duration span) {
  let_all_catch_up();
  {
    const std::lock_guard lock(mutex_);
    wall_start_.store(plus(wall_start_.load(relaxed), span.nanoseconds()), relaxed);
  }
  let_all_catch_up();
}

}  // namespace detail

using detail::VirtualTime;

ManualClock::ManualClock(std::chrono::system_clock::time_point wall_start)
    : time_(detail::make_shared_object<VirtualTime>(Deadline(wall_start).ticks)) {}

void ManualClock::advance(Duration span) { time_->pass(span, VirtualTime::Pace::step_by_step); }
void ManualClock::jump(Duration span) { time_->pass(span, VirtualTime::Pace::at_once); }
void ManualClock::step_wall(Duration span) { time_->step_wall(span); }

SteadyTime ManualClock::now() const { return SteadyTime(time_->read(detail::ClockKind::steady)); }

std::chrono::system_clock::time_point ManualClock::wall_now() const {
  return std::chrono::floor<std::chrono::system_clock::duration>(
      WallTime(time_->read(detail::ClockKind::wall)));
}

}  // namespace crewpool
