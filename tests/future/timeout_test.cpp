// with_timeout: it needs no worker, and outlasts its scheduler.

#include <algorithm>
#include <atomic>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

using Timeouts = Composition;

TEST_F(Timeouts, OneFiresWhileItsPoolIsStuckOrPaused) {
  Scheduler scheduler(pool);
  occupy(pool, gate);
  EXPECT_EQ(fate_of(pool.submit([] {}).with_timeout(scheduler, 1ms)), "timed out");
  pool.pause();
  gate.open();
  EXPECT_EQ(fate_of(pool.submit([] {}).with_timeout(scheduler, 1ms)), "timed out");
}

TEST_F(Timeouts, OneKeepsItsDeadlineWhenItsSchedulerEnds) {
  Promise<int> slow;
  Promise<int> in_time;
  Future<int> soon;
  Future<int> late;
  {
    Scheduler scheduler;
    soon = slow.get_future().with_timeout(scheduler, 20ms);
    late = in_time.get_future().with_timeout(scheduler, 24h);
  }
  EXPECT_EQ(fate_of(std::move(soon)), "timed out");
  EXPECT_TRUE(in_time.set_value(3));
  EXPECT_EQ(late.get(), 3);
}

TEST_F(Timeouts, OneFreesAJobThatItsSchedulersDestructorWaitsFor) {
  Promise<int> never_set;
  {
    Scheduler scheduler;
    auto limited = never_set.get_future().with_timeout(scheduler, 20ms);
    scheduler.execute(
        [&, limited = std::move(limited)]() mutable { log.add(fate_of(std::move(limited))); });
  }
  EXPECT_EQ(log.text(), "timed out");
}

TEST_F(Timeouts, UnderAManualClockTheyFailWhenTheSchedulerEnds) {
  Promise<int> never_set;
  Future<int> limited;
  {
    Scheduler scheduler({.clock = &clock});
    limited = never_set.get_future().with_timeout(scheduler, 1h);
  }
  ASSERT_TRUE(limited.done());
  EXPECT_EQ(fate_of(std::move(limited)), "timed out");
}

TEST_F(Timeouts, AValueThatWasAcceptedIsNeverLostToOne) {
  Scheduler scheduler;
  for (int round = 0; round < 2000; ++round) {
    Promise<int> promise;
    auto limited =
        promise.get_future().with_timeout(scheduler, std::chrono::microseconds(round % 40));
    let_pass(std::chrono::microseconds(round % 97));
    const bool accepted = promise.set_value(round);
    ASSERT_EQ(fate_of(std::move(limited)), accepted ? "value" : "timed out");
  }
}

TEST_F(Timeouts, CancelAndWaitWaitsForABodyThatTimedOut) {
  Scheduler scheduler({.clock = &clock});
  auto limited = pool.submit(slow_to_stop()).with_timeout(scheduler, 1s);
  started.pass();
  clock.advance(1s);
  Background waiter([&] {
    EXPECT_FALSE(limited.cancel_and_wait());
    log.add("returned");
  });
  gate.open();
  waiter.join();
  EXPECT_EQ(log.text(), "stopped returned");
  EXPECT_EQ(fate_of(std::move(limited)), "timed out");
}

TEST_F(Timeouts, OneReachesTheChildrenOfATaskThatWaits) {
  ThreadPool other(options(1));
  Scheduler scheduler({.clock = &clock});
  auto limited =
      pool.submit([&] { other.submit(slow_to_stop()).get(); }).with_timeout(scheduler, 1s);
  started.pass();
  gate.open();
  clock.advance(1s);
  limited.cancel_and_wait();
  EXPECT_EQ(log.text(), "stopped");
  EXPECT_EQ(fate_of(std::move(limited)), "timed out");
}

TEST_F(Timeouts, AStopCallbackThatBlocksHoldsUpNoOtherTimer) {
  Scheduler scheduler;
  Promise<int> first;
  Promise<int> second;
  const std::stop_callback blocks(first.stop_token(), gate.blocker());
  const std::stop_callback opens(second.stop_token(), [&] { started.open(); });
  auto stuck = first.get_future().with_timeout(scheduler, 1ms);
  gate.await_arrivals();
  EXPECT_EQ(fate_of(second.get_future().with_timeout(scheduler, 1ms)), "timed out");
  started.pass();
  scheduler.schedule(1ms, [] {}).get();
  gate.open();
  EXPECT_EQ(fate_of(std::move(stuck)), "timed out");
}

TEST_F(Timeouts, WaitUntilTakesAnyClock) {
  Promise<void> promise;
  const auto future = promise.get_future();
  EXPECT_FALSE(future.wait_until(std::chrono::steady_clock::now() + 1ms));
  EXPECT_FALSE(future.wait_until(std::chrono::system_clock::time_point::min()));
  promise.set_value();
  EXPECT_TRUE(future.wait_until(std::chrono::sys_days::max()));
}

}  // namespace
}  // namespace crewpool::test
