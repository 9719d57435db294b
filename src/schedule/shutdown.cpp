// Ending a scheduler. The timekeeper makes the last two steps.
//
//   running  -> shutdown    shutdown() or close()
//   running  -> stop        shutdown_now(), which may also follow shutdown
//   shutdown -> tidying     no job is left; the same from stop
//   tidying  -> terminated  the wall watcher and its own pool have ended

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
      const bool picked = picks(timer);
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
    return !keeps_delayed_ && timer.phase_.load(relaxed) == Phase::armed &&
           timer.due > times[static_cast<std::size_t>(timer.clock_)];
  });
  // As active jobs, so that termination comes after their cancellation.
  ++due_;
  {
    const Unlocked unlocked(lock);
    const Serving serving(*this);
    while (!ended.alone()) {
      const Ref<Timer> timer(&Timer::of(ended.next()));
      timer->link.unlink();
      timer->cancel();
    }
  }
  --due_;
  announce_if_at_rest();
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
  std::vector<Ref<Timer>> running;
  Link waiting;
  {
    const Lock lock(mutex_);
    empty_inboxes();
    tasks.reserve(active() + armed());
    running.reserve(active());  // nothing below can throw
    state_ = std::max(state_, RunState::stop);
    withdraw_all(waiting, [](const Timer&) { return true; });
    in_pool_.extract(waiting, [&](Timer& timer) {
      running.push_back(another_ref(timer));
      return false;
    });
  }
  while (!waiting.alone()) {
    Timer& timer = Timer::of(waiting.next());
    timer.link.unlink();
    tasks.emplace_back(JobRef(timer, JobRef::Stage::loose));
  }
  for (const Ref<Timer>& timer : running) timer->request_stop();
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
  return watchers_.wait_until(lock, deadline, [this] { return state_ == RunState::terminated; });
}

void Timetable::close() {
  if (inherited()) return;
  Lock lock(mutex_);
  empty_inboxes();
  state_ = std::max(state_, RunState::shutdown);
  keeps_periodic_ = false;
  keeps_delayed_ = keeps_delayed_ && clock_.is_real();  // nobody is left to move a manual clock
  cancel_what_shutdown_ends(lock);
  const auto timekeeper = std::move(alarm_of(ClockKind::steady).thread);
  if (runs_on_this_thread()) {
    // The caller may be about to close the pool, so what is due must get there first.
    watchers_.wait_until(lock, never,
                         [this] { return !dispatcher_ || dispatcher_ == &this_thread; });
    dispatch_due(lock);
    ring(ClockKind::steady);
    return;
  }
  lock.unlock();
  timekeeper->join();
}

}  // namespace crewpool::detail
