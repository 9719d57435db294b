#include "schedule/scheduler_drain.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace crewpool::detail {

bool SchedulerDrain::is_drained() const noexcept {
  mutex_.assert_held();
  return !state_.is_running() && queue_.active() + queue_.armed() == queue_.armed_timeouts();
}

void SchedulerDrain::notify_if_idle() noexcept {
  mutex_.assert_held();
  if (!watchers_.empty() && queue_.active() == 0) watchers_.wake_all();
  if (is_drained()) alarms_.wake(ClockKind::steady);
}

bool SchedulerDrain::is_due_in_budget(const Timer& timer) const noexcept {
  mutex_.assert_held();
  CREWPOOL_ASSERT(state_.group() != nullptr);
  // Nobody is left to move a manual clock.
  const Ticks left = clock_.is_real() ? state_.cutoff() - now() : Ticks::zero();
  return !timer.repeats() && clock_.time_until({timer.clock(), timer.due}) <= left;
}

void SchedulerDrain::shut_down() {
  mutex_.assert_held();
  queue_.sort_all();  // no lease follows, so nothing after this need know of inboxes
  state_.advance_to(RunState::shutdown);
  cancel_what_shutdown_ends();
}

void SchedulerDrain::cancel_what_shutdown_ends() {
  mutex_.assert_held();
  if (state_.get() != RunState::shutdown) return;
  const std::array times{clock_.read(ClockKind::steady), clock_.read(ClockKind::wall)};
  // A stopped pool has handed its queue to someone who may never run it.
  const bool pool_stopped = pool_.is_stopped();
  Link ended;
  queue_.withdraw_all(ended, [&](const Timer& timer) {
    mutex_.assert_held();
    if (pool_stopped) return true;
    if (timer.repeats()) return !state_.keeps_periodic();
    if (timer.phase() != Timer::Phase::armed ||
        timer.due <= times[static_cast<std::size_t>(timer.clock())]) {
      return false;
    }
    if (state_.group() == nullptr) return !state_.keeps_delayed();
    return (timer.needs_worker() && !state_.keeps_delayed()) || !is_due_in_budget(timer);
  });
  cancel_all(ended);
}

void SchedulerDrain::stop(Link& unrun, std::vector<Task>& tasks,
                          std::vector<Ref<FutureState>>& running) {
  mutex_.assert_held();
  queue_.sort_all();
  tasks.reserve(queue_.active() + queue_.armed());
  running.reserve(running.size() + queue_.active());  // nothing below can throw
  state_.advance_to(RunState::stop);

  Link sleeps;
  queue_.withdraw_all(sleeps, [](const Timer& timer) { return !timer.needs_worker(); });
  queue_.withdraw_all(unrun, [](const Timer&) { return true; });
  queue_.for_each_running([&](Timer& timer) { running.emplace_back(another_ref(timer)); });
  cancel_all(sleeps);
}

// Takes over their references.
void SchedulerDrain::cancel_all(Link& withdrawn) noexcept {
  queue_.begin_cancelling();
  {
    const Unlocked unlocked(mutex_);
    const AsyncWork::Scope scope(async_work_);
    while (!withdrawn.alone()) {
      const Ref<Timer> timer(&Timer::pop_front(withdrawn));
      timer->cancel();
    }
  }
  queue_.end_cancelling();
  notify_if_idle();
}

bool SchedulerDrain::has_ended(Instant& ask_again) noexcept {
  mutex_.assert_held();
  const Instant next_look = std::exchange(ask_again, never);
  if (!is_drained() || state_.group() != nullptr) return false;
  if (!clock_.is_real() && queue_.armed_timeouts() > 0) {
    queue_.make_timeouts_ready();  // nobody will move the clock any more
    return false;
  }
  if (async_work_.woken().empty() && async_work_.runs().empty()) return true;
  ask_again = next_look;
  if (next_look != never && now() < next_look) return false;

  const bool has_series = state_.repeats() && !async_work_.runs().empty();
  const bool advances = is_async_work_advancing(ask_again);
  return !has_series && !advances && is_drained() && state_.group() == nullptr;
}

bool SchedulerDrain::is_async_work_advancing(Instant& ask_again) {
  const Unlocked unlocked(mutex_);
  return std::ranges::any_of(async_work_.both(), [&](PendingSet* set) {
    const PendingSet::Outlook outlook = set->look(PendingSet::Look::only);
    ask_again = outlook.ask_again;
    return outlook.any_advancing;
  });
}

bool SchedulerDrain::terminates_by(Instant deadline) {
  return watchers_.wait_until(mutex_, deadline, [this] {
    mutex_.assert_held();
    return state_.get() == RunState::terminated;
  });
}

bool SchedulerDrain::await_termination(Instant deadline) {
  mutex_.assert_held();
  return deadline != never ? terminates_by(deadline) : help_until_terminated();
}

bool SchedulerDrain::help_until_terminated() {
  const Unlocked unlocked(mutex_);
  PendingSet::Closer of_woken(async_work_.woken());
  PendingSet::Closer of_runs(async_work_.runs());
  std::optional<PendingSet::Closer> of_pool;
  if (pool_.owns_pool()) of_pool.emplace(pool_.pending_steps());
  for (;;) {
    const Instant help_again =
        std::min({of_woken.help(), of_runs.help(), of_pool ? of_pool->help() : never});
    const MutexLock lock(mutex_);
    if (terminates_by(help_again)) return true;
  }
}

}  // namespace crewpool::detail
