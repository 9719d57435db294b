#include "schedule/inboxes.hpp"

#include <algorithm>

namespace crewpool::detail {

// An unsorted timer has no use for its sequence, which says instead what band it lies in.
void Inboxes::Inbox::file(Timer& timer, std::size_t band) noexcept {
  timer.sequence = static_cast<std::uint32_t>(band);
  constexpr std::size_t neighbours = 16;  // they tend to be cancelled together, too
  timers[band].add(timer, static_cast<std::size_t>(totals.added) / neighbours);
}

void Inboxes::Inbox::add(Timer& timer, const TimerPlan& plan) noexcept {
  timer.set_due(plan.time);
  timer.phase_.store(Phase::unsorted, relaxed);
  file(timer, plan.band);
  ++totals.pending;
}

void Inboxes::Inbox::remove(Timer& timer) noexcept {
  timer.phase_.store(Phase::withdrawn, relaxed);
  timer.link.unlink();
  --totals.pending;
}

bool Inboxes::try_add(Timer& timer, const TimerPlan& plan, Timetable& owner) noexcept {
  timer.shard_ = shard_of_this_thread();
  if (!leased_for(plan)) return false;
  Inbox& inbox = inboxes_[timer.shard_];
  const MutexLock lock(inbox.mutex);
  if (!leased_for(plan)) return false;
  timer.timetable_ = &owner;
  inbox.add(timer, plan);
  ++inbox.totals.added;
  return true;
}

bool Inboxes::try_move(Timer& timer, const TimerPlan& plan) noexcept {
  if (!unsorted(timer)) return false;
  Inbox& inbox = inboxes_[timer.shard_];
  const MutexLock lock(inbox.mutex);
  if (!unsorted(timer) || !leased_for(plan) || timer.settled()) return false;
  timer.set_due(plan.time);
  if (timer.sequence != plan.band) {
    timer.link.unlink();
    inbox.file(timer, plan.band);
  }
  return true;
}

bool Inboxes::try_cancel(Timer& timer) noexcept {
  if (!unsorted(timer)) return false;
  Inbox& inbox = inboxes_[timer.shard_];
  const MutexLock lock(inbox.mutex);
  if (!unsorted(timer)) return false;
  inbox.remove(timer);
  ++inbox.totals.cancelled;
  return true;
}

bool Inboxes::lease_for(const TimerPlan& plan) noexcept {
  Band& band = bands_[plan.band];
  if (!plan.can_wait() || leased_for(plan) || band.ended_at != Ticks::max()) return false;
  if (band.requests_to_refuse > 0) {
    --band.requests_to_refuse;
    return false;
  }
  lease_ends_[plan.band].time.store(plan.sort_by, relaxed);
  return true;
}

bool Inboxes::try_return(Timer& timer, const TimerPlan& plan) noexcept {
  if (!leased_for(plan)) return false;
  Inbox& inbox = inboxes_[timer.shard_];
  const MutexLock lock(inbox.mutex);
  inbox.add(timer, plan);
  return true;
}

// It locks even for a timer that has left, so that the caller sees the timer's last move.
bool Inboxes::take(Timer& timer) noexcept {
  Inbox& inbox = inboxes_[timer.shard_];
  const MutexLock lock(inbox.mutex);
  if (!unsorted(timer)) return false;
  inbox.remove(timer);
  return true;
}

Ticks Inboxes::next_sorting() const noexcept {
  Ticks next = Ticks::max();
  for (std::size_t band = 0; band < bands_.size(); ++band) {
    next = std::min({next, lease_end(band), bands_[band].ended_at});
  }
  return next;
}

void Inboxes::take_some(Ticks time, Link& out) noexcept {
  for (std::size_t band = 0; band < bands_.size(); ++band) {
    if (const Ticks end = lease_end(band); end <= time && end != Ticks::max()) {
      lease_ends_[band].time.store(Ticks::max(), relaxed);
      bands_[band] = {.ended_at = end};
    }
    Ticks& ended_at = bands_[band].ended_at;
    if (ended_at != Ticks::max() && take_some_of(band, out)) ended_at = Ticks::max();
  }
}

// True if the band has none left.
bool Inboxes::take_some_of(std::size_t band, Link& out) noexcept {
  std::size_t rounds = 32;
  for (Inbox& inbox : inboxes_) {
    const MutexLock lock(inbox.mutex);
    for (TimerBag& timers = inbox.timers[band]; !timers.empty(); --rounds) {
      if (rounds == 0) return false;
      timers.take_ends([&](TimerNode& node) {
        inbox.mutex.assert_held();
        inbox.remove(static_cast<Timer&>(node));
        out.push_back(node.link);
        bands_[band].requests_to_refuse += 4;
        return true;
      });
    }
  }
  return true;
}

Ticks Inboxes::earliest_left() const noexcept {
  Ticks earliest = Ticks::max();
  for (std::size_t band = 0; band < bands_.size(); ++band) {
    earliest = std::min(earliest, plus(bands_[band].ended_at, TimerPlan::shortest_in(band) / 2));
  }
  return earliest;
}

Inboxes::Totals Inboxes::totals() noexcept {
  Totals sum;
  for (Inbox& inbox : inboxes_) {
    const MutexLock lock(inbox.mutex);
    sum = {sum.pending + inbox.totals.pending, sum.added + inbox.totals.added,
           sum.cancelled + inbox.totals.cancelled};
  }
  return sum;
}

}  // namespace crewpool::detail
