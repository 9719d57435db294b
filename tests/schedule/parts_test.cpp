// The parts of a Timetable, each with only those that it is built on. No thread keeps time here.

#include <crewpool/future/detail/holding.hpp>

#include <deque>
#include <mutex>
#include <string>

#include "schedule/fixture.hpp"
#include "schedule/timekeeper.hpp"

namespace crewpool::test {
namespace {

using detail::ClockKind;
using detail::Ticks;
using Phase = detail::Timer::Phase;
using Purpose = detail::Timer::Purpose;

// Its run only logs. It holds a reference of the test's, so nothing deletes it.
class FakeTimer final : public detail::Holding<void, detail::Timer> {
 public:
  FakeTimer(Purpose kind, Deadline time, std::function<void(Timer&)> on_run)
      : kind_(kind), on_run_(std::move(on_run)) {
    retain();
    set_due(time);
  }
  Purpose purpose() const noexcept override { return kind_; }

 private:
  void run(detail::Ref<Timer> /*self*/) noexcept override { on_run_(*this); }
  void perform(detail::CurrentTask& /*task*/) noexcept override {}
  void drop_body() noexcept override {}
  bool withdraw() noexcept override { return false; }

  Purpose kind_;
  std::function<void(Timer&)> on_run_;
};

class SchedulerParts : public InVirtualTime {
 protected:
  FakeTimer& add(Duration delay, Purpose kind = Purpose::job, const std::string& label = "") {
    FakeTimer& timer = timers.emplace_back(kind, time.in(delay), [this, label](auto& self) {
      log.add(label);
      run_list.remove(self);
    });
    queue.add(timer);
    return timer;
  }
  void collect() {
    while (!queue.collect(ClockKind::steady, time.read(ClockKind::steady))) continue;
  }
  bool was_woken() {
    const bool woken = alarms.waiter(ClockKind::steady).notified();
    alarms.waiter(ClockKind::steady).reset();
    return woken;
  }

  detail::Inboxes inboxes;
  detail::RunList run_list;
  detail::AsyncWork async_work;
  std::deque<FakeTimer> timers;
  ThreadPool workers{1};
  const detail::PoolClient pool{&workers, {}};
  const detail::Clock time{&clock};
  detail::Mutex mutex;
  const std::lock_guard<detail::Mutex> held{mutex};
  detail::WaitList watchers{mutex};
  detail::SchedulerState state{{.run_delayed_after_shutdown = false}};
  detail::Alarms alarms{mutex, time};
  detail::TimerQueue queue{inboxes, run_list, alarms};
  detail::Dispatcher dispatcher{mutex, time, pool, async_work, state, queue, alarms, watchers};
  detail::SchedulerDrain drain{mutex, time, pool, async_work, state, queue, alarms, watchers};
  detail::Timekeeper timekeeper{mutex,  time,     pool,       state, queue,
                                alarms, watchers, dispatcher, drain};
};

TEST(SchedulerState, NeverGoesBackAndRemembersAStop) {
  detail::SchedulerState state({.run_periodic_after_shutdown = true});
  state.advance_to(RunState::shutdown);
  EXPECT_TRUE(state.repeats());
  state.advance_to(RunState::stop);
  EXPECT_FALSE(state.repeats());
  state.advance_to(RunState::tidying);
  state.advance_to(RunState::shutdown);
  EXPECT_EQ(state.get(), RunState::tidying);
  EXPECT_TRUE(state.was_stopped());
}

TEST(AsyncWork, KnowsItsOwnScopeAmongNestedOnes) {
  const detail::AsyncWork outer;
  const detail::AsyncWork inner;
  const detail::AsyncWork::Scope of_outer(outer);
  {
    const detail::AsyncWork::Scope of_inner(inner);
    EXPECT_TRUE(outer.is_in_scope() && inner.is_in_scope());
  }
  EXPECT_FALSE(inner.is_in_scope());
}

TEST(PoolClient, BuildsOnlyTheTasksThatThePoolTakes) {
  using Verdict = detail::PoolClient::Verdict;
  ThreadPool pool(1);
  const detail::PoolClient client(&pool, {});
  Log log;
  const auto build = [&]() -> Task { return log.add("built"), [] {}; };
  const auto offer = [&] {
    return detail::PoolClient::Batch(client).offer(detail::LazyTask(&build), nullptr);
  };
  EXPECT_EQ(offer(), Verdict::new_worker);
  pool.close();
  EXPECT_EQ(offer(), Verdict::shut_down);
  EXPECT_EQ(log.entries(), Strings{"built"});
}

TEST_F(SchedulerParts, AlarmsWakeAThreadOnceAndOnlyForAnEarlierTime) {
  alarms.set(ClockKind::steady, Ticks(10));
  alarms.wake_if_earlier(ClockKind::steady, Ticks(10));
  EXPECT_FALSE(was_woken());
  alarms.wake_if_earlier(ClockKind::steady, Ticks(9));
  EXPECT_TRUE(was_woken());
  alarms.wake_if_earlier(ClockKind::steady, Ticks(8));
  EXPECT_FALSE(was_woken());
  alarms.wake(ClockKind::wall);  // a manual one, which has no thread
  EXPECT_TRUE(was_woken());
}

TEST_F(SchedulerParts, QueueKeepsPhasesAndCountsTogether) {
  FakeTimer& due = add(0s);
  FakeTimer& later = add(5s, Purpose::timeout);
  collect();
  EXPECT_EQ(due.phase(), Phase::ready);
  EXPECT_EQ(queue.active(), 1U);
  EXPECT_EQ(queue.armed_timeouts(), 1U);
  EXPECT_EQ(queue.time_to_next(time), 5s);

  EXPECT_FALSE(queue.start_out_of_turn(later));
  EXPECT_TRUE(queue.start_out_of_turn(due));
  EXPECT_FALSE(queue.withdraw(due));
  EXPECT_TRUE(queue.withdraw(later));
  EXPECT_EQ(queue.armed() + queue.armed_timeouts(), 0U);
}

TEST_F(SchedulerParts, QueuePutsWhatThePoolRefusedBackInFront) {
  FakeTimer& first = add(0s);
  EXPECT_EQ((collect(), queue.dispatch([](auto&, std::size_t) {})), 1U);
  EXPECT_EQ(first.phase(), Phase::dispatched);
  FakeTimer& second = add(0s);
  collect();
  queue.take_back(first);
  std::vector<detail::Timer*> order;
  queue.dispatch([&](detail::Timer& timer, std::size_t) { order.push_back(&timer); });
  EXPECT_EQ(order, (std::vector<detail::Timer*>{&first, &second}));
}

TEST_F(SchedulerParts, DispatcherRunsWhatIsDueAndNeedsNoWorkerInOrder) {
  add(2s, Purpose::sleep, "b");
  add(1s, Purpose::timeout, "a");
  add(3s, Purpose::sleep, "c");
  clock.advance(2s);
  EXPECT_EQ(dispatcher.dispatch_due(), 2U);
  EXPECT_EQ(log.entries(), (Strings{"a", "b"}));
  EXPECT_FALSE(dispatcher.is_dispatching());
}

TEST_F(SchedulerParts, DrainCancelsJobsButNotTimeouts) {
  const FakeTimer& job = add(1s);
  const FakeTimer& timeout = add(1s, Purpose::timeout);
  EXPECT_FALSE(drain.is_drained());
  drain.shut_down();
  EXPECT_TRUE(job.settled());
  EXPECT_EQ(timeout.phase(), Phase::armed);
  EXPECT_TRUE(drain.is_drained());
  EXPECT_TRUE(was_woken());
}

TEST_F(SchedulerParts, TimekeeperFollowsAManualClockAndFiresItsTimeoutsAtTheEnd) {
  add(1s, Purpose::sleep, "sleep");
  add(1h, Purpose::timeout, "timeout");
  EXPECT_FALSE(timekeeper.run_due_jobs(detail::ClockFollower::Wait::yes));
  clock.advance(1s);
  EXPECT_TRUE(timekeeper.run_due_jobs(detail::ClockFollower::Wait::yes));
  EXPECT_EQ(log.entries(), Strings{"sleep"});
  drain.shut_down();
  timekeeper.run_until_ended();
  EXPECT_EQ(log.entries(), (Strings{"sleep", "timeout"}));
}

}  // namespace
}  // namespace crewpool::test
