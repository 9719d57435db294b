#include "schedule/dispatcher.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "schedule/due_run.hpp"

namespace crewpool::detail {

std::size_t Dispatcher::dispatch_due() {
  mutex_.assert_held();
  if (thread_ != nullptr) return 0;
  thread_ = &this_thread;
  const AsyncWork::Scope scope(async_work_);
  Ticks steady_time = clock_.read(ClockKind::steady);
  steady_time = std::min(steady_time, queue_.sort_some(steady_time));
  const bool any_wall = queue_.armed(ClockKind::wall) > 0;
  const Ticks wall_time = any_wall ? clock_.read(ClockKind::wall) : Ticks::min();
  constexpr unsigned collections_an_offer = 32;
  unsigned collections = 0;
  std::size_t fired = 0;
  for (bool pool_takes_more = true;;) {
    const bool collected = queue_.collect(ClockKind::steady, steady_time) &&
                           queue_.collect(ClockKind::wall, wall_time);
    // Collecting is the slow part. A worker that was fed in between would sleep and wake each time.
    if (collected || ++collections % collections_an_offer == 0) {
      while (queue_.has_ready_without_worker()) fired += run_without_worker();
      while (queue_.has_ready_jobs() && pool_takes_more) pool_takes_more = offer_to_pool(fired);
      if (collected) break;
    } else {
      let_others_in(mutex_);
    }
  }
  thread_ = nullptr;
  if (clock_.is_real()) alarms_.wake_if_earlier(ClockKind::wall, queue_.next_due(ClockKind::wall));
  watchers_.wake_all();
  return fired;
}

void Dispatcher::await_other_thread() {
  mutex_.assert_held();
  while (thread_ != nullptr && thread_ != &this_thread) watchers_.wait(mutex_);
}

// A batch of sleeps and timeouts. Returns how many.
std::size_t Dispatcher::run_without_worker() {
  TimerQueue::Batch batch;
  const std::span<Timer*> timers = queue_.start_without_worker(batch);
  const Unlocked unlocked(mutex_);
  const Override runs_no_user_code(this_thread.keeps_time, true);
  for (Timer* timer : timers) timer->run(another_ref(*timer));
  return timers.size();
}

// A batch of jobs. False if the pool did not take all.
bool Dispatcher::offer_to_pool(std::size_t& taken_in_all) {
  using Verdict = PoolClient::Verdict;
  struct Offer {
    Ref<Timer> timer;
    Context context;
  };
  std::array<Offer, TimerQueue::batch_size> offers;
  const std::size_t size = queue_.dispatch([&](Timer& timer, std::size_t index) {
    mutex_.assert_held();
    offers[index] = {another_ref(timer), context_for_hooks(timer)};
  });

  std::size_t taken = 0;
  Verdict verdict = Verdict::queued;
  const ShutdownGroup* group = state_.group();
  {
    const Unlocked unlocked(mutex_);
    PoolClient::Batch batch(pool_);
    for (; taken < size; ++taken) {
      Offer& offer = offers[taken];
      const auto build = [&] {
        return DueRun::make(std::move(offer.timer), Timer::Phase::dispatched,
                            std::move(offer.context));
      };
      verdict = batch.offer(LazyTask(&build), group);
      if (verdict == Verdict::shut_down && group == nullptr) {
        group = current_group();  // a joint shutdown may have begun since the mutex was released
        if (group != nullptr) verdict = batch.offer(LazyTask(&build), group);
      }
      if (verdict == Verdict::shut_down) std::exchange(offer, {}).timer->refuse();
      if (offer.timer) break;
    }
  }
  taken_in_all += taken;
  if (taken == size) return true;

  found_pool_full_ = verdict == Verdict::full;
  for (std::size_t i = size; i > taken; --i) queue_.take_back(*offers[i - 1].timer);
  const Unlocked unlocked(mutex_);
  offers = {};  // a last reference may run user code
  return false;
}

const ShutdownGroup* Dispatcher::current_group() noexcept {
  const MutexLock lock(mutex_);
  return state_.group();
}

Task Dispatcher::take_out_of_turn(Timer& timer) noexcept {
  mutex_.assert_held();
  if (!queue_.start_out_of_turn(timer)) return {};
  return DueRun::make(another_ref(timer), Timer::Phase::running, context_for_hooks(timer));
}

// A job installs its own context, but the pool's hooks run outside the job.
Context Dispatcher::context_for_hooks(Timer& timer) const noexcept {
  return pool_.has_task_hooks() ? timer.context() : Context();
}

}  // namespace crewpool::detail
