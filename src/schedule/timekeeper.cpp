#include "schedule/timekeeper.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace crewpool::detail {

using namespace std::chrono_literals;

bool Timekeeper::lacks_thread(ClockKind kind) const noexcept {
  mutex_.assert_held();
  return !threads_[static_cast<std::size_t>(kind)] &&
         (kind == ClockKind::steady || clock_.is_real());
}

void Timekeeper::start_thread(ClockKind kind, const std::string& name, std::function<void()> body) {
  mutex_.assert_held();
  std::unique_ptr<os::Thread>& thread = threads_[static_cast<std::size_t>(kind)];
  CREWPOOL_ASSERT(!thread);
  os::with_signals_blocked([&] {
    thread = os::start_thread(
        [name, body = std::move(body)] {
          os::name_this_thread(name, 0);
          os::sharpen_timeouts();
          body();
        },
        /*stack_size=*/0);
  });
}

std::unique_ptr<os::Thread> Timekeeper::take_thread(ClockKind kind) noexcept {
  mutex_.assert_held();
  return std::move(threads_[static_cast<std::size_t>(kind)]);
}

// `is_done` may release the mutex, and may say when to ask it again.
template <class IsDone>
void Timekeeper::run_until(IsDone is_done) {
  for (Instant ask_again = never;;) {
    alarms_.waiter(ClockKind::steady).reset();
    const std::size_t fired = dispatcher_.dispatch_due();
    if (is_done(ask_again)) return alarms_.steady_sleep().close();
    queue_.is_sorting() ? let_others_in(mutex_) : sleep(fired, ask_again);
  }
}

void Timekeeper::run_until_ended() {
  mutex_.assert_held();
  run_until([this](Instant& ask_again) {
    mutex_.assert_held();
    return drain_.has_ended(ask_again);
  });
}

void Timekeeper::run_until_no_timeout_is_left() {
  mutex_.assert_held();
  run_until([this](Instant& /*ask_again*/) {
    mutex_.assert_held();
    return queue_.armed() == 0;
  });
}

void Timekeeper::watch_wall_clock() {
  mutex_.assert_held();
  WaitList::Waiter& waiter = alarms_.waiter(ClockKind::wall);
  while (state_.get() < RunState::tidying) {
    waiter.reset();
    Ticks next = queue_.next_due(ClockKind::wall);
    if (next <= clock_.read(ClockKind::wall)) {
      alarms_.wake(ClockKind::steady);
      next = Ticks::max();  // the dispatcher wakes this thread when it has collected
    }
    alarms_.set(ClockKind::wall, next);
    const Unlocked unlocked(mutex_);
    os::wait(waiter.woken, WaitList::by_timeout, WallTime(next));
  }
}

void Timekeeper::sleep(std::size_t just_fired, Instant at_most) {
  // A wake-up costs as much as hundreds of timers, so a dense stream of them goes in batches.
  constexpr auto batch_time_per_timer = 5us;
  constexpr auto longest_batch = 500us;

  const Instant start = now();
  // While another thread dispatches, what is due is its business, and it wakes this one afterwards.
  const bool stands_aside = dispatcher_.is_dispatching();
  const Ticks next_work = std::min(queue_.next_due(ClockKind::steady), queue_.next_sorting());
  alarms_.set(ClockKind::steady, stands_aside ? Ticks::min() : next_work);
  Instant until = clock_.is_real() && !stands_aside ? Instant(next_work) : never;
  if (!clock_.is_real()) {
    if (!stands_aside && is_any_overdue()) return;
    alarms_.set_for_overdue_only();
  }

  const auto batch_time = std::min<std::chrono::nanoseconds>(
      batch_time_per_timer * static_cast<std::int64_t>(just_fired), longest_batch);
  if (just_fired > 1 && clock_.is_real() && until < start + batch_time) {
    until = start + batch_time;
    alarms_.set(ClockKind::steady, Ticks::min());
  }
  until = std::min(until, at_most);
  const bool turned_down = queue_.has_ready_jobs() && !stands_aside;
  // A pool that was not full has room, and would wake this thread at once.
  const bool wants_room = turned_down && dispatcher_.found_pool_full();
  WaitList::Waiter& waiter = alarms_.waiter(ClockKind::steady);
  if (clock_.is_real() && !turned_down) {
    alarms_.steady_sleep().until(until, waiter);
  } else {
    const Unlocked unlocked(mutex_);
    const bool must_retry = wants_room ? !pool_.notify_when_room(waiter) : turned_down;
    os::wait(waiter.woken, WaitList::by_timeout,
             must_retry ? std::min(until, start + PoolClient::thread_retry) : until);
    if (wants_room) pool_.stop_notifying(waiter);
  }
  alarms_.set(ClockKind::steady, Ticks::min());
}

bool Timekeeper::is_idle() const noexcept {
  return queue_.active() == 0 && !dispatcher_.is_dispatching();
}

bool Timekeeper::is_any_overdue() noexcept { return queue_.time_to_next(clock_) <= 0ns; }

bool Timekeeper::run_due_jobs(ClockFollower::Wait wait) {
  mutex_.assert_held();
  // First: a job that starts below may add one that is due, and wait for it.
  alarms_.set_for_overdue_only();
  bool any = false;
  for (; !is_idle() || is_any_overdue(); any = true) {
    if (!dispatcher_.is_dispatching()) {
      dispatcher_.dispatch_due();
      // The thread stood aside meanwhile, and a job may wait for one that it has just added.
      if (queue_.has_ready_jobs() || drain_.is_drained() || is_any_overdue()) {
        alarms_.wake(ClockKind::steady);
      }
    }
    if (wait == ClockFollower::Wait::no) {
      alarms_.wake(ClockKind::steady);
      break;
    }
    {
      // Test jobs are short, and a day of them should not pay for a sleep each.
      const Unlocked unlocked(mutex_);
      static constinit thread_local Spinner spinner;
      const auto becomes_idle = [this] {
        const MutexLock lock(mutex_);
        return is_idle();
      };
      spinner.spin_until(becomes_idle, 8);
    }
    while (!is_idle()) watchers_.wait(mutex_);
  }
  return any;
}

}  // namespace crewpool::detail
