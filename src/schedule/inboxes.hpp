#pragma once

// Where a busy scheduler's timeouts wait, unsorted, so that threads can set, move and cancel them
// without the timetable's lock. Most never get any further.
//
// Like the tail of the pool's queue, the inboxes work on leases. The timetable promises to start
// sorting them by a certain time, and they take any timer that has half its delay left by then. All
// others go through the timetable's lock, and may bring that time forward. Each band of delays has
// its own lease, so that a short timeout never waits while a million long ones are sorted.
//
// A timer enters and leaves the phase `unsorted` under its inbox's lock, which is taken after the
// timetable's. The exception is a future's timeout, which usually ends on another thread than the
// one that set it. That thread only marks it as abandoned, and so leaves the inbox's cache lines
// alone. Later timeouts of the same inbox free it, or else the sorting does.

#include <crewpool/schedule/detail/timer.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

#include "platform/shard.hpp"
#include "platform/spin_lock.hpp"
#include "schedule/timer_bag.hpp"
#include "schedule/timer_plan.hpp"
#include "task/thresholds.hpp"

namespace crewpool::detail {

class Inboxes {
 public:
  struct Totals {
    std::size_t pending = 0;
    std::int64_t added = 0;  // by try_add() alone
    std::uint64_t cancelled = 0;
  };

  // Thread-safe. Each is false if the caller must go through the timetable's lock instead.

  bool try_add(Timer& timer, const TimerPlan& plan, Timetable& owner) noexcept;
  bool try_move(Timer& timer, const TimerPlan& plan) noexcept;
  bool try_cancel(Timer& timer) noexcept;
  // For a timeout, with the only reference besides the inbox's. It may be gone at once.
  bool try_abandon(Timer& timeout) noexcept;

  // Under the timetable's lock. A timer that comes out is withdrawn, until the caller arms it.

  // Asks for a lease that covers `plan`. True if it is granted, which brings a sorting forward.
  bool lease_for(const TimerPlan& plan) noexcept;
  // Takes back a timer that the timetable holds.
  bool try_return(Timer& timer, const TimerPlan& plan) noexcept;
  // False if it is in no inbox.
  bool take(Timer& timer) noexcept;

  // When take_some() next has work.
  Ticks next_sorting() const noexcept;
  // Moves to `out` a few of the timers whose lease ends by `time`.
  void take_some(Ticks time, Link& out) noexcept;
  // None of those that take_some() has yet to move is due before this.
  Ticks earliest_left() const noexcept;
  bool sorting() const noexcept { return earliest_left() != Ticks::max(); }
  Totals totals() noexcept;

 private:
  using Phase = Timer::Phase;

  // Oldest first, abandoned ones included.
  struct Timeouts {
    void push(Timer& timeout) noexcept;
    Timer& pop() noexcept;

    Link list;
    std::size_t size = 0;
  };

  struct alignas(false_sharing_range) Inbox {
    void file(Timer& timer, std::size_t band) noexcept CREWPOOL_REQUIRES(mutex);
    void add(Timer& timer, const TimerPlan& plan) noexcept CREWPOOL_REQUIRES(mutex);
    void remove(Timer& timer) noexcept CREWPOOL_REQUIRES(mutex);

    void add_timeout(Timer& timeout, const TimerPlan& plan) noexcept CREWPOOL_REQUIRES(mutex);

    SpinLock mutex;
    Atomic<std::size_t> abandoned{0};  // by this inbox's threads, in any inbox; relaxed: a count
    Totals totals CREWPOOL_GUARDED_BY(mutex);
    std::array<TimerBag, TimerPlan::bands> timers CREWPOOL_GUARDED_BY(mutex);
    std::array<Timeouts, TimerPlan::bands> timeouts CREWPOOL_GUARDED_BY(mutex);
  };
  struct Band {
    // A lease costs a wake-up, and a detour for each timer that is not cancelled in time. So the
    // more of those the last one had, the more timers must ask before there is another.
    std::uint64_t requests_to_refuse = timers_before_a_lease;
    Ticks ended_at = Ticks::max();  // while its timers are being sorted
  };

  static bool unsorted(const Timer& timer) noexcept {
    return timer.phase() == Phase::unsorted;  // the inbox's lock confirms it
  }
  static void free_abandoned(Timer& timeout) noexcept;
  Ticks lease_end(std::size_t band) const noexcept { return lease_ends_[band].time.load(relaxed); }
  // Only a hint, unless an inbox's lock is held. The timetable ends a lease and then locks every
  // inbox, so it either finds a timer there, or that timer's thread finds the lease ended.
  bool leased_for(const TimerPlan& plan) const noexcept {
    return lease_end(plan.band) <= plan.sort_by;
  }
  bool take_some_of(std::size_t band, Link& out) noexcept;

  struct LeaseEnd {
    Atomic<Ticks> time{Ticks::max()};  // relaxed: see leased_for()
  };
  alignas(false_sharing_range) std::array<LeaseEnd, TimerPlan::bands> lease_ends_;
  std::array<Inbox, shard_count> inboxes_;
  std::array<Band, TimerPlan::bands> bands_;  // guarded by the timetable's lock
};

}  // namespace crewpool::detail
