#pragma once

// Keeps each of a scheduler's timers in the place that its phase names, and changes the two
// together. It runs no job and releases no lock.
//
//   unsorted             an inbox
//   armed                the store of its clock
//   ready                a list of due timers, in order
//   dispatched, running  the run list
//
// It wakes a clock's thread for a timer that is due before that thread's alarm. Threads also reach
// the inboxes and the run list without this class, since each has a lock of its own.

#include <crewpool/schedule/detail/timer.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "schedule/alarms.hpp"
#include "schedule/inboxes.hpp"
#include "schedule/run_list.hpp"
#include "schedule/timer_store.hpp"

namespace crewpool::detail {

// Not thread-safe. The owner's lock orders the phases before `dispatched`, so those are relaxed.
class TimerQueue {
 public:
  static constexpr std::size_t batch_size = 64;
  using Batch = std::array<Timer*, batch_size>;

  TimerQueue(Inboxes& inboxes, RunList& run_list, Alarms& alarms)
      : inboxes_(inboxes), run_list_(run_list), alarms_(alarms) {}

  // ---- Counts and times ----

  std::size_t armed() const noexcept { return stores_[0].size() + stores_[1].size(); }
  std::size_t armed(ClockKind kind) const noexcept { return stores_[index(kind)].size(); }
  std::size_t armed_timeouts() const noexcept { return armed_timeouts_; }
  std::size_t active() const noexcept { return ready_count_ + cancellers_ + run_list_.size(); }
  bool has_ready_jobs() const noexcept { return !ready_.alone(); }
  bool has_ready_without_worker() const noexcept { return !ready_without_worker_.alone(); }
  // No armed timer is due before this.
  Ticks next_due(ClockKind kind) noexcept { return store_of(kind).next_due(); }
  Ticks time_to_next(const Clock& clock) noexcept;

  // ---- Waiting timers ----

  // Arms a timer behind all those with the same due time.
  void add(Timer& timer) noexcept;
  // Arms a running series again. It keeps its original rank among timers with the same due time.
  void rearm(Timer& series, const JobCounts& run) noexcept;
  // Takes a timer out of wherever it waits. False if it is running, or was out already.
  bool withdraw(Timer& timer) noexcept;
  // Moves to `out` the waiting timers that `picks` chooses, but no armed timeout. The caller takes
  // over their references. The inboxes must be empty.
  template <class Picks>
  void withdraw_all(Link& out, Picks picks) noexcept;
  // A thread that is cancelling withdrawn timers counts as active, so that termination follows it.
  void begin_cancelling() noexcept { ++cancellers_; }
  void end_cancelling() noexcept { --cancellers_; }

  // ---- Inboxes ----

  // Asks the inboxes for a lease that covers `plan`, and sets the alarm for its end.
  void lease_inboxes(const TimerPlan& plan) noexcept;
  // Arms a few of the timers whose lease ends by `time`. Returns a time by which none of the rest
  // is due.
  Ticks sort_some(Ticks time) noexcept;
  void sort_all() noexcept;
  Ticks next_sorting() const noexcept { return inboxes_.next_sorting(); }
  bool is_sorting() const noexcept { return inboxes_.sorting(); }

  // ---- Due timers ----

  // Makes a batch of the timers that are due by `limit` ready. True if there are no more.
  bool collect(ClockKind kind, Ticks limit) noexcept;
  void make_timeouts_ready() noexcept;
  // Makes a batch of the ready sleeps and timeouts `running`, and returns its part of `batch`.
  std::span<Timer*> start_without_worker(Batch& batch) noexcept;
  // Makes a batch of the ready jobs `dispatched`, after `before(timer, index)`. Returns how many.
  template <class Before>
  std::size_t dispatch(Before before) noexcept;
  // Makes a timer that the pool did not take the first ready one, unless it has moved on.
  void take_back(Timer& timer) noexcept;
  // Makes a timer `running` for the caller. False unless it is due and has not started.
  bool start_out_of_turn(Timer& timer) noexcept;
  // Visits the dispatched timers as well as the running ones.
  template <class Visit>
  void for_each_running(Visit visit) noexcept {
    Link none;
    run_list_.extract(none, [&](Timer& timer) {
      visit(timer);
      return false;
    });
  }

 private:
  using Phase = Timer::Phase;

  static std::size_t index(ClockKind kind) noexcept { return static_cast<std::size_t>(kind); }
  TimerStore& store_of(ClockKind kind) noexcept { return stores_[index(kind)]; }
  void arm(Timer& timer) noexcept;
  void leave_store(Timer& timer) noexcept;
  void make_ready(Timer& timer) noexcept;
  void leave_ready(Timer& timer) noexcept;
  void start(Timer& ready) noexcept;

  Inboxes& inboxes_;
  RunList& run_list_;
  Alarms& alarms_;

  std::uint32_t last_sequence_ = 0;
  std::size_t armed_timeouts_ = 0;
  std::size_t ready_count_ = 0;  // in both lists
  std::size_t cancellers_ = 0;
  Link ready_;
  Link ready_without_worker_;
  std::array<TimerStore, 2> stores_;
};

template <class Picks>
void TimerQueue::withdraw_all(Link& out, Picks picks) noexcept {
  CREWPOOL_ASSERT(next_sorting() == Ticks::max());
  for (TimerStore& store : stores_) {
    store.extract(out, [&](TimerNode& node) {
      auto& timer = static_cast<Timer&>(node);
      const bool picked = !timer.is_timeout() && picks(timer);
      if (picked) timer.phase_.store(Phase::withdrawn, relaxed);
      return picked;
    });
  }
  for (Link* link = ready_.next(); link != &ready_;) {
    Timer& timer = Timer::of(std::exchange(link, link->next()));
    if (picks(timer) && withdraw(timer)) out.push_back(timer.link);
  }
  run_list_.extract(
      out, [&](Timer& timer) { return picks(timer) && timer.leave_dispatched(Phase::withdrawn); });
}

template <class Before>
std::size_t TimerQueue::dispatch(Before before) noexcept {
  Batch batch;
  Link dispatched;
  std::size_t size = 0;
  for (; size < batch.size() && has_ready_jobs(); ++size) {
    Timer& timer = Timer::of(ready_.next());
    leave_ready(timer);
    dispatched.push_back(timer.link);
    batch[size] = &timer;
    before(timer, size);
  }
  run_list_.add(dispatched, size);
  // Only now: an entry left in the pool from an earlier run could start one at once.
  for (Timer* timer : std::span(batch).first(size)) {
    timer->phase_.store(Phase::dispatched, release);  // pairs with leave_dispatched()
  }
  return size;
}

}  // namespace crewpool::detail
