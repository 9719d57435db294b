// Ending a scheduler. The timekeeper makes the last two steps.
//
//   running  -> shutdown    shutdown() or close()
//   running  -> stop        shutdown_now(), which may also follow shutdown
//   shutdown -> tidying     no job is left, and no coroutine that it woke is running; the same from
//   stop tidying  -> terminated  the wall watcher and its own pool have ended
//
// Timeouts are not ended, and hold nothing up. The timekeeper stays until the last one is gone.

#include <algorithm>
#include <stdexcept>

#include "schedule/timetable.hpp"
#include "task/quotes.hpp"

namespace crewpool::detail {

// Comes before the state leaves `running`. No lease follows, so nothing below need know of inboxes.
void Timetable::empty_inboxes() noexcept {
  while (inboxes_.next_sorting() != Ticks::max()) sort_some(Ticks::max());
}

// The caller takes over the references of the timers that it picks.
template <class Picks>
void Timetable::withdraw_all(Link& out, Picks picks) noexcept {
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
    if (picks(timer) && disarm(timer)) out.push_back(timer.link);
  }
  in_pool_.extract(
      out, [&](Timer& timer) { return picks(timer) && timer.leave_dispatched(Phase::withdrawn); });
  announce_if_at_rest();
}

void Timetable::cancel_what_shutdown_ends(Lock& lock) {
  if (state_ != RunState::shutdown) return;
  const std::array times{clock_.read(ClockKind::steady), clock_.read(ClockKind::wall)};
  // A stopped pool has handed its queue to someone who may never run it.
  const bool pool_stopped = pool_->state() >= RunState::stop;
  Link ended;
  withdraw_all(ended, [&](const Timer& timer) {
    if (pool_stopped) return true;
    if (timer.repeats()) return !keeps_periodic_;
    if (timer.phase_.load(relaxed) != Phase::armed ||
        timer.due <= times[static_cast<std::size_t>(timer.clock_)]) {
      return false;
    }
    if (group_ == nullptr) return !keeps_delayed_;
    return (timer.needs_worker() && !keeps_delayed_) || !is_due_in_budget(timer);
  });
  cancel_all(lock, ended);
}

// Takes over their references. They count as active, so that termination follows their
// cancellation.
void Timetable::cancel_all(Lock& lock, Link& withdrawn) noexcept {
  ++due_;
  {
    const Unlocked unlocked(lock);
    const Serving serving(*this);
    while (!withdrawn.alone()) {
      const Ref<Timer> timer(&Timer::of(withdrawn.next()));
      timer->link.unlink();
      timer->cancel();
    }
  }
  --due_;
  announce_if_at_rest();
}

void Timetable::set_group(const ShutdownGroup* group) noexcept {
  const Lock lock(mutex_);
  group_ = group;
  keeps_periodic_ = false;
  ring(ClockKind::steady);
}

const ShutdownGroup* Timetable::current_group() noexcept {
  const Lock lock(mutex_);
  return group_;
}

bool Timetable::admits_from_group() const noexcept {
  return state_ == RunState::shutdown && group_ != nullptr &&
         (group_ == Pool::group_of_this_thread() || runs_on_this_thread());
}

// Nobody is left to move a manual clock.
bool Timetable::is_due_in_budget(const Timer& timer) const noexcept {
  const Ticks left = clock_.is_real() ? group_->cutoff - now() : Ticks::zero();
  return !timer.repeats() && minus(timer.due, clock_.read(timer.clock_)) <= left;
}

std::optional<std::uint64_t> Timetable::admissions_if_quiet() {
  Lock lock(mutex_);
  if (!drained()) return std::nullopt;
  const auto admissions = static_cast<std::uint64_t>(timers_added_);
  lock.unlock();
  for (PendingSet* set : {woken_.get(), &async_runs_}) {
    if (set->look(PendingSet::Look::help).any_advancing) return std::nullopt;
  }
  return admissions;
}

void Timetable::abandon() noexcept {
  const Lock lock(mutex_);
  abandoned_ = true;
}

// For a manual clock, which nobody will move any more.
void Timetable::expire_timeouts() noexcept {
  Link timeouts;
  store_of(ClockKind::steady).extract(timeouts, [](TimerNode& node) {
    return static_cast<Timer&>(node).is_timeout();
  });
  armed_timeouts_ = 0;
  while (!timeouts.alone()) {
    Timer& timer = Timer::of(timeouts.next());
    timer.link.unlink();
    make_ready(timer);
  }
  ring(ClockKind::steady);
}

// May release the lock meanwhile.
bool Timetable::has_ended(Lock& lock, Instant& ask_again) noexcept {
  const Instant next_look = std::exchange(ask_again, never);
  if (!drained() || group_ != nullptr) return false;
  if (!clock_.is_real() && armed_timeouts_ > 0) return expire_timeouts(), false;
  if (woken_->empty() && async_runs_.empty()) return true;
  ask_again = next_look;
  if (next_look != never && now() < next_look) return false;

  bool goes_on = state_ == RunState::shutdown && keeps_periodic_ && !async_runs_.empty();
  {
    const Unlocked unlocked(lock);
    for (PendingSet* set : {woken_.get(), &async_runs_}) {
      const PendingSet::Outlook outlook = set->look(PendingSet::Look::only);
      goes_on = goes_on || outlook.any_advancing;
      ask_again = outlook.ask_again;
      if (goes_on) break;
    }
  }
  return !goes_on && drained() && group_ == nullptr;
}

void Timetable::terminate() noexcept {
  const Serving serving(*this);
  own_pool_.reset();
  const Lock lock(mutex_);
  state_ = RunState::terminated;
  watchers_.wake_all();
}

void Timetable::shutdown() {
  refuse_if_inherited();
  Lock lock(mutex_);
  empty_inboxes();
  state_ = std::max(state_, RunState::shutdown);
  cancel_what_shutdown_ends(lock);
}

void Timetable::keep_after_shutdown(std::optional<bool> delayed, std::optional<bool> periodic) {
  refuse_if_inherited();
  Lock lock(mutex_);
  keeps_delayed_ = delayed.value_or(keeps_delayed_);
  keeps_periodic_ = periodic.value_or(keeps_periodic_);
  cancel_what_shutdown_ends(lock);
}

std::vector<Task> Timetable::shutdown_now() {
  refuse_if_inherited();
  std::vector<Task> tasks;
  std::vector<Ref<FutureState>> running = async_runs_.members();
  Link waiting;
  Link sleeps;
  {
    Lock lock(mutex_);
    empty_inboxes();
    tasks.reserve(active() + armed());
    running.reserve(running.size() + active());  // nothing below can throw
    state_ = std::max(state_, RunState::stop);
    was_stopped_ = true;

    withdraw_all(sleeps, [](const Timer& timer) { return !timer.needs_worker(); });
    withdraw_all(waiting, [](const Timer&) { return true; });
    in_pool_.extract(waiting, [&](Timer& timer) {
      running.emplace_back(another_ref(timer));
      return false;
    });
    cancel_all(lock, sleeps);
  }
  while (!waiting.alone()) {
    Timer& timer = Timer::of(waiting.next());
    timer.link.unlink();
    tasks.emplace_back(JobRef(timer, JobRef::Role::loose));
  }
  for (const Ref<FutureState>& timer : running) static_cast<Timer&>(*timer).request_stop();
  return tasks;
}

bool Timetable::runs_on_this_thread() const noexcept {
  for (const Serving* mark = Serving::innermost; mark != nullptr; mark = mark->outer_) {
    if (mark->timetable_ == this) return true;
  }
  return pool_->is_own_thread();
}

bool Timetable::await_termination(Instant deadline) {
  refuse_if_inherited();
  if (runs_on_this_thread()) {
    throw std::logic_error("crewpool: await_termination on a thread that scheduler " +
                           in_quotes(name()) + " needs would wait for itself");
  }
  Lock lock(mutex_);
  if (deadline == never) await_end(lock);
  return watchers_.wait_until(lock, deadline, [this] { return state_ == RunState::terminated; });
}

void Timetable::await_end(Lock& lock) {
  lock.unlock();
  PendingSet::Closer of_woken(*woken_);
  PendingSet::Closer of_runs(async_runs_);
  std::optional<PendingSet::Closer> of_pool;
  if (has_own_pool_) of_pool.emplace(pool_->pending());
  for (;; lock.unlock()) {
    const Instant help_again =
        std::min({of_woken.help(), of_runs.help(), of_pool ? of_pool->help() : never});
    lock.lock();
    if (watchers_.wait_until(lock, help_again, [this] { return state_ == RunState::terminated; }))
      return;
  }
}

void Timetable::close() {
  if (inherited()) return;
  Lock lock(mutex_);
  empty_inboxes();
  state_ = std::max(state_, RunState::shutdown);
  keeps_periodic_ = false;
  keeps_delayed_ = keeps_delayed_ && clock_.is_real();  // nobody is left to move a manual clock
  cancel_what_shutdown_ends(lock);
  if (!clock_.is_real()) expire_timeouts();
  const auto timekeeper = std::move(alarm_of(ClockKind::steady).thread);
  if (abandoned_) return;
  if (runs_on_this_thread()) {
    // The caller may be about to close the pool, so what is due must get there first.
    watchers_.wait_until(lock, never,
                         [this] { return !dispatcher_ || dispatcher_ == &this_thread; });
    dispatch_due(lock);
    ring(ClockKind::steady);
    return;
  }
  await_end(lock);
  if (timekeeper_stays_on_) return;
  lock.unlock();
  timekeeper->join();
}

}  // namespace crewpool::detail
