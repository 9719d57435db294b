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

void Inboxes::Timeouts::push(Timer& timeout) noexcept {
  list.push_back(timeout.link);
  ++size;
}

Timer& Inboxes::Timeouts::pop() noexcept {
  --size;
  return Timer::pop_front(list);
}

// An abandoned timeout has already released its target, so this runs no user code.
void Inboxes::free_abandoned(Timer& timeout) noexcept {
  timeout.finish_unshared();
  timeout.unref();
}

// Checks two old timeouts for each one added, which keeps the abandoned ones fewer than the rest.
// The newest are left alone, since other cores are about to write them.
void Inboxes::Inbox::add_timeout(Timer& timeout, const TimerPlan& plan) noexcept {
  Timeouts& of_band = timeouts[plan.band];
  for (int looks = 0; looks < 2 && of_band.size > timeouts_left_alone; ++looks) {
    Timer& oldest = of_band.pop();
    prefetch_to_write(&Timer::of(of_band.list.next()->next()).phase_);
    if (oldest.phase_.load(acquire) == Phase::abandoned) {  // pairs with try_abandon()
      free_abandoned(oldest);
    } else {
      of_band.push(oldest);
    }
  }
  timeout.set_due(plan.time);
  timeout.phase_.store(Phase::unsorted, relaxed);
  of_band.push(timeout);
  ++totals.pending;
}

bool Inboxes::try_add(Timer& timer, const TimerPlan& plan, Timetable& owner) noexcept {
  timer.shard_ = shard_of_this_thread();
  if (!leased_for(plan)) return false;
  Inbox& inbox = inboxes_[timer.shard_];
  const ScopedLock lock(inbox.mutex);
  if (!leased_for(plan)) return false;
  timer.timetable_ = &owner;
  timer.is_timeout() ? inbox.add_timeout(timer, plan) : inbox.add(timer, plan);
  ++inbox.totals.added;
  return true;
}

bool Inboxes::try_move(Timer& timer, const TimerPlan& plan) noexcept {
  if (!unsorted(timer)) return false;
  Inbox& inbox = inboxes_[timer.shard_];
  const ScopedLock lock(inbox.mutex);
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
  const ScopedLock lock(inbox.mutex);
  if (!unsorted(timer)) return false;
  inbox.remove(timer);
  ++inbox.totals.cancelled;
  return true;
}

// Counts the timeout before marking it, since the mark lets it and its timetable be freed.
bool Inboxes::try_abandon(Timer& timeout) noexcept {
  if (!unsorted(timeout)) return false;
  Atomic<std::size_t>& abandoned = inboxes_[shard_of_this_thread()].abandoned;
  abandoned.fetch_add(1, relaxed);
  Phase expected = Phase::unsorted;
  // Pairs with the acquires in add_timeout() and take_some_of(), which free it.
  if (timeout.phase_.compare_exchange_strong(expected, Phase::abandoned, release, relaxed)) {
    return true;
  }
  abandoned.fetch_sub(1, relaxed);
  return false;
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
  const ScopedLock lock(inbox.mutex);
  inbox.add(timer, plan);
  return true;
}

// It locks even for a timer that has left, so that the caller sees the timer's last move.
bool Inboxes::take(Timer& timer) noexcept {
  Inbox& inbox = inboxes_[timer.shard_];
  const ScopedLock lock(inbox.mutex);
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
    const ScopedLock lock(inbox.mutex);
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
    for (Timeouts& timeouts = inbox.timeouts[band]; timeouts.size > 0; --rounds) {
      if (rounds == 0) return false;
      for (std::size_t left = std::min<std::size_t>(timeouts.size, 8); left > 0; --left) {
        Timer& timeout = timeouts.pop();
        // Pairs with try_abandon().
        if (timeout.phase_.exchange(Phase::withdrawn, acquire) == Phase::abandoned) {
          free_abandoned(timeout);
          continue;
        }
        --inbox.totals.pending;
        out.push_back(timeout.link);
        bands_[band].requests_to_refuse += 4;
      }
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

// An inbox never takes an abandoned timeout off its `pending`, so they are subtracted here.
Inboxes::Totals Inboxes::totals() noexcept {
  std::size_t abandoned = 0;
  for (const Inbox& inbox : inboxes_) abandoned += inbox.abandoned.load(relaxed);
  Totals sum{.cancelled = abandoned};
  for (Inbox& inbox : inboxes_) {
    const ScopedLock lock(inbox.mutex);
    sum = {sum.pending + inbox.totals.pending, sum.added + inbox.totals.added,
           sum.cancelled + inbox.totals.cancelled};
  }
  sum.pending -= std::min(sum.pending, abandoned);
  return sum;
}

}  // namespace crewpool::detail
