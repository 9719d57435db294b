#pragma once

// Where a busy scheduler's timeouts wait, unsorted, so that threads can set, move and cancel them
// without the timetable's lock. Most never get any further.
//
// Like the tail of the pool's queue, the inboxes work on a lease. The timetable promises to sort
// them into its store by a certain time, and they take any timer that can wait that long. All
// others go through the timetable's lock, and may bring that time forward.
//
// A timer enters and leaves the phase `unsorted` under its inbox's lock, which is taken after the
// timetable's. Only the fast ways out do without the timetable's lock as well.

#include <crewpool/schedule/timer.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "platform/mutex.hpp"
#include "schedule/timer_plan.hpp"
#include "task/shard.hpp"

namespace crewpool::detail {

// Thread-safe.
class Inboxes {
 public:
  struct Totals {
    std::size_t pending = 0;
    std::int64_t added = 0;  // by try_add() alone
    std::uint64_t cancelled = 0;
  };

  // Each is false, with nothing done, if the caller must go through the timetable's lock.
  bool try_add(Timer& timer, const TimerPlan& plan, Timetable& owner) noexcept;
  bool try_move(Timer& timer, const TimerPlan& plan) noexcept;
  bool try_cancel(Timer& timer) noexcept;

  // Under the timetable's lock.

  Ticks sort_by() const noexcept { return sort_by_.load(relaxed); }
  void promise_to_sort_by(Ticks time) noexcept { sort_by_.store(time, relaxed); }
  void end_lease() noexcept { promise_to_sort_by(Ticks::max()); }

  // Takes back a timer that the timetable holds.
  bool try_return(Timer& timer, const TimerPlan& plan) noexcept;
  // The timer is withdrawn from then on. False if it is in no inbox.
  bool take(Timer& timer) noexcept;
  // Hands over one inbox's oldest timers, up to `most`, and returns how many it has left.
  template <class Sort>
  std::size_t sort_some(std::size_t shard, std::size_t most, Sort sort) noexcept;
  Totals totals() noexcept;

 private:
  using Phase = Timer::Phase;

  struct alignas(false_sharing_range) Inbox {
    void add(Timer& timer, const TimerPlan& plan) noexcept;
    bool take(Timer& timer) noexcept;
    void remove(Timer& timer) noexcept;

    Link timers;  // oldest first
    Totals totals;
    Mutex mutex;  // guards the rest
  };

  static bool unsorted(const Timer& timer) noexcept {
    return timer.phase_.load(relaxed) == Phase::unsorted;  // the inbox's lock confirms it
  }
  // It counts only under an inbox's lock. The timetable ends the lease and then visits every inbox,
  // so it either finds a timer there, or that timer's thread finds the lease ended.
  bool leased_for(const TimerPlan& plan) const noexcept { return sort_by() <= plan.sort_by; }

  alignas(false_sharing_range) Atomic<Ticks> sort_by_{Ticks::max()};  // relaxed: see leased_for()
  std::array<Inbox, shard_count> inboxes_;
};

inline void Inboxes::Inbox::add(Timer& timer, const TimerPlan& plan) noexcept {
  timer.set_due(plan.time);
  timer.phase_.store(Phase::unsorted, relaxed);
  timers.push_back(timer.link);
  ++totals.pending;
}

inline bool Inboxes::Inbox::take(Timer& timer) noexcept {
  if (!unsorted(timer)) return false;
  remove(timer);
  return true;
}

inline void Inboxes::Inbox::remove(Timer& timer) noexcept {
  timer.phase_.store(Phase::withdrawn, relaxed);
  timer.link.unlink();
  --totals.pending;
}

inline bool Inboxes::try_add(Timer& timer, const TimerPlan& plan, Timetable& owner) noexcept {
  timer.shard_ = shard_of_this_thread();
  if (!leased_for(plan)) return false;
  Inbox& inbox = inboxes_[timer.shard_];
  const std::lock_guard lock(inbox.mutex);
  if (!leased_for(plan)) return false;
  timer.timetable_ = &owner;
  inbox.add(timer, plan);
  ++inbox.totals.added;
  return true;
}

inline bool Inboxes::try_return(Timer& timer, const TimerPlan& plan) noexcept {
  if (!leased_for(plan)) return false;
  Inbox& inbox = inboxes_[timer.shard_];
  const std::lock_guard lock(inbox.mutex);
  inbox.add(timer, plan);
  return true;
}

inline bool Inboxes::try_move(Timer& timer, const TimerPlan& plan) noexcept {
  if (!unsorted(timer)) return false;
  const std::lock_guard lock(inboxes_[timer.shard_].mutex);
  if (!unsorted(timer) || !leased_for(plan) || timer.settled()) return false;
  timer.set_due(plan.time);
  return true;
}

inline bool Inboxes::try_cancel(Timer& timer) noexcept {
  if (!unsorted(timer)) return false;
  Inbox& inbox = inboxes_[timer.shard_];
  const std::lock_guard lock(inbox.mutex);
  if (!inbox.take(timer)) return false;
  ++inbox.totals.cancelled;
  return true;
}

inline bool Inboxes::take(Timer& timer) noexcept {
  if (!unsorted(timer)) return false;
  Inbox& inbox = inboxes_[timer.shard_];
  const std::lock_guard lock(inbox.mutex);
  return inbox.take(timer);
}

template <class Sort>
std::size_t Inboxes::sort_some(std::size_t shard, std::size_t most, Sort sort) noexcept {
  Inbox& inbox = inboxes_[shard];
  const std::lock_guard lock(inbox.mutex);
  for (; most > 0 && !inbox.timers.alone(); --most) {
    Timer& timer = Timer::of(inbox.timers.next());
    inbox.remove(timer);
    sort(timer);
  }
  return inbox.totals.pending;
}

inline Inboxes::Totals Inboxes::totals() noexcept {
  Totals sum;
  for (Inbox& inbox : inboxes_) {
    const std::lock_guard lock(inbox.mutex);
    sum = {sum.pending + inbox.totals.pending, sum.added + inbox.totals.added,
           sum.cancelled + inbox.totals.cancelled};
  }
  return sum;
}

}  // namespace crewpool::detail
