// A busy scheduler on the real clock keeps its timeouts unsorted. None of that may show.

#include <algorithm>
#include <array>
#include <optional>

#include "schedule/fixture.hpp"

namespace crewpool::test {
namespace {

using Handles = std::vector<ScheduledFuture<void>>;

// Far more than it takes for the inboxes to open.
constexpr std::size_t many = 1000;

Handles far_timers(Scheduler& scheduler, const std::function<void()>& body = nothing) {
  Handles handles;
  for (std::size_t i = 0; i < many; ++i) handles.push_back(scheduler.schedule(1h, body));
  return handles;
}

TEST(BusyScheduler, CountsAndFreesTimeoutsOfSeveralThreads) {
  Scheduler scheduler;
  const auto capture = std::make_shared<int>();
  std::array<Handles, 3> shares;
  for (Handles& share : shares) {
    const std::jthread setter([&] { share = far_timers(scheduler, [capture] {}); });
  }
  EXPECT_EQ(scheduler.stats().pending, 3 * many);

  for (auto& handle : shares[1]) EXPECT_TRUE(handle.cancel());
  EXPECT_EQ(scheduler.stats().pending, 2 * many);
  EXPECT_EQ(scheduler.stats().cancelled, many);
  EXPECT_EQ(capture.use_count(), 2 * many + 1);
  EXPECT_FALSE(shares[1].back().reschedule(2h));
}

TEST(BusyScheduler, RunsEqualDelaysInOrderAndNeverEarly) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  std::vector<std::size_t> order;
  Handles handles;
  for (std::size_t i = 0; i < many; ++i) {
    handles.push_back(scheduler.schedule(20ms, [&, i, earliest = scheduler.now() + 20ms] {
      EXPECT_GE(scheduler.now(), earliest);
      order.push_back(i);
    }));
  }
  for (auto& handle : handles) ASSERT_TRUE(handle.wait_for(patience));
  EXPECT_EQ(order.size(), many);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST(BusyScheduler, MovesATimeoutEitherWay) {
  Scheduler scheduler;
  Handles handles = far_timers(scheduler);
  for (int again = 0; again < 2; ++again) {  // asking sorts it in, and moving takes it out again
    ASSERT_TRUE(handles[500].reschedule(3h));
    EXPECT_GT(handles[500].remaining(), 2h);
  }
  ASSERT_TRUE(handles[600].reschedule(15ms));
  ASSERT_TRUE(handles[700].run_now());
  EXPECT_TRUE(handles[600].wait_for(patience));
  EXPECT_TRUE(handles[700].wait_for(patience));
  EXPECT_EQ(scheduler.stats().pending, many - 2);
}

TEST(BusyScheduler, PutsAJobForTheSameTimeBehindATimeout) {
  Log log;
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  for (std::size_t i = 0; i < many; ++i) scheduler.schedule(20ms, nothing);
  pool.pause();
  const auto first = scheduler.schedule(20ms, log.adder("first"));
  scheduler.schedule_at(first.next_due().value_or(scheduler.now()), log.adder("second"));
  pool.resume();
  EXPECT_EQ(log.await(2), (Strings{"first", "second"}));
}

TEST(BusyScheduler, PutsAMovedJobBehindOthersForThatTimeAsAQuietOneDoes) {
  for (const bool busy : {false, true}) {
    Log log;
    ThreadPool pool(1);
    Scheduler scheduler(pool);
    const Handles others = busy ? far_timers(scheduler) : Handles();
    auto moved = scheduler.schedule(1h, log.adder("moved"));
    const SteadyTime time = scheduler.now() + 10ms;
    scheduler.schedule_at(time, log.adder("stayed"));
    moved.reschedule_at(time);
    EXPECT_EQ(log.await(2), (Strings{"stayed", "moved"}));
  }
}

TEST(BusyScheduler, RunsTimeoutsOfAllLengthsInTheOrderOfTheirDueTimes) {
  ThreadPool pool(1);
  Scheduler scheduler(pool);
  // What the scheduler read for a job's due time lies between these two.
  struct Window {
    SteadyTime earliest;
    SteadyTime latest;
  };
  std::vector<Window> windows(5 * many);
  std::vector<std::size_t> order;
  Handles handles;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const auto delay = 1ms * (1 + i * 7 % 60);
    windows[i].earliest = scheduler.now() + delay;
    handles.push_back(scheduler.schedule(delay, [&order, i] { order.push_back(i); }));
    windows[i].latest = scheduler.now() + delay;
  }
  for (auto& handle : handles) ASSERT_TRUE(handle.wait_for(patience));
  SteadyTime reached = SteadyTime::min();
  for (const std::size_t i : order) {
    ASSERT_GE(windows[i].latest, reached);
    reached = std::max(reached, windows[i].earliest);
  }
}

TEST(BusyScheduler, CancelsEveryTimeoutAtItsEndAndLeavesTheHandlesUsable) {
  std::optional<Scheduler> scheduler(std::in_place);
  Handles handles = far_timers(*scheduler);
  scheduler->shutdown();
  EXPECT_TRUE(throws<Rejected>([&] { scheduler->schedule(1h, nothing); }));
  scheduler.reset();
  for (auto& handle : handles) {
    EXPECT_TRUE(handle.cancelled());
    EXPECT_GT(handle.remaining(), 30min);
    EXPECT_FALSE(handle.reschedule(1h));
  }
}

TEST(BusyScheduler, HandsBackEveryTimeout) {
  Scheduler scheduler;
  const Handles handles = far_timers(scheduler);
  EXPECT_EQ(scheduler.shutdown_now().size(), many);
}

TEST(BusyScheduler, IsFreedWithItsLastHandle) {
  auto capture = std::make_shared<int>();
  const std::weak_ptr<int> options_alive = capture;
  Handles handles;
  {
    const auto decorator = [capture = std::move(capture)](Task task, const JobInfo&) {
      return task;
    };
    Scheduler scheduler({.decorator = decorator});
    handles = far_timers(scheduler);
  }
  std::jthread([&] { handles.resize(1); }).join();
  EXPECT_FALSE(options_alive.expired());
  handles.clear();
  EXPECT_TRUE(options_alive.expired());
}

TEST(BusyScheduler, CountsTheTimeoutsOfSettledFuturesAsCancelledAndFiresTheRest) {
  Scheduler scheduler;
  std::vector<Promise<void>> left;
  std::vector<Future<void>> late;
  for (std::size_t i = 0; i < 3 * many; ++i) {
    Promise<void> promise;
    const Future<void> future = promise.get_future().with_timeout(scheduler, 1h);
    if (i % 3 == 0) {
      left.push_back(std::move(promise));
    } else {
      promise.set_value();
    }
  }
  EXPECT_EQ(scheduler.stats().pending, many);
  EXPECT_EQ(scheduler.stats().cancelled, 2 * many);
  left.clear();
  EXPECT_EQ(scheduler.stats().pending, 0U);

  for (std::size_t i = 0; i < 2 * many; ++i) {
    late.push_back(left.emplace_back().get_future().with_timeout(scheduler, 50ms));
    if (i % 2 == 0 && left.back().set_value()) late.pop_back();
  }
  for (Future<void>& future : late) EXPECT_THROW(future.get(), TimedOut);
}

TEST(BusyScheduler, KeepsNoResultAliveForATimeoutThatDidNotFire) {
  Scheduler scheduler;
  const auto result = std::make_shared<int>();
  for (std::size_t i = 0; i < many; ++i) {
    Promise<std::shared_ptr<int>> promise;
    const auto unread = promise.get_future().with_timeout(scheduler, 1h);
    promise.set_value(result);
  }
  EXPECT_EQ(result.use_count(), 1);
}

}  // namespace
}  // namespace crewpool::test
