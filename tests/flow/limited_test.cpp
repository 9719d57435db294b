#include <atomic>
#include <optional>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

class Limited : public Composition {
 protected:
  ThreadPool wide{options(6)};
};

TEST_F(Limited, ItRunsSoManyAtOnceAndTheLimitCanChange) {
  LimitedExecutor limited(wide, {.concurrency = 2});
  for (int i = 0; i < 6; ++i) limited.execute(gate.blocker());
  gate.await_arrivals(2);
  EXPECT_EQ(limited.queued(), 4U);
  EXPECT_EQ(wide.stats().active, 2U);
  limited.set_concurrency(5);
  gate.await_arrivals(5);
  const FlowStats stats = limited.stats();
  EXPECT_EQ(std::tuple(stats.limit, stats.in_use, stats.waiting, stats.waits),
            std::tuple(5U, 5U, 1U, 4U));

  limited.set_concurrency(1);
  int unguarded = 0;
  for (int i = 0; i < 1000; ++i) limited.execute([&] { ++unguarded; });
  gate.open();
  wide.wait_idle();
  EXPECT_EQ(unguarded, 1000);
  EXPECT_EQ(limited.stats().in_use, 0U);
}

TEST_F(Limited, TasksStartInOrder) {
  LimitedExecutor limited(pool, {.concurrency = 3});
  pool.pause();
  for (const char* name : {"a", "b", "c", "d", "e"}) limited.execute(log.adder(name));
  pool.resume();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "a b c d e");
}

TEST_F(Limited, AnAsyncBodyKeepsItsPlaceButNoThread) {
  LimitedExecutor limited(pool, {.concurrency = 2});
  std::array<Promise<void>, 3> replies;
  for (Promise<void>& reply : replies) {
    limited.execute([&]() -> Future<void> {
      log.add("+");
      co_await reply.get_future();
      log.add("-");
    });
  }
  pool.wait_idle();
  EXPECT_EQ(log.text(), "+ +");
  for (Promise<void>& reply : replies) reply.set_value();
  pool.wait_idle();
  EXPECT_EQ(log.entries().size(), 6U);
  EXPECT_EQ(limited.stats().in_use, 0U);
}

TEST_F(Limited, ATimeoutFreesNoPlace) {
  Scheduler scheduler({.clock = &clock});
  LimitedExecutor limited(wide, {.concurrency = 1});
  auto slow = limited.submit(slow_to_stop()).with_timeout(scheduler, 1s);
  auto next = limited.submit(log.adder("next"));
  started.pass();
  clock.advance(1s);
  EXPECT_EQ(fate_of(std::move(slow)), "timed out");
  EXPECT_EQ(limited.queued(), 1U);
  gate.open();
  next.get();
  EXPECT_EQ(log.text(), "stopped next");
}

TEST_F(Limited, ItIsBoundedAndACancelledTaskLeaves) {
  LimitedExecutor limited(wide, {.concurrency = 2, .capacity = 2, .when_full = WhenFull::reject});
  for (int i = 0; i < 2; ++i) limited.execute(gate.blocker());
  gate.await_arrivals(2);
  auto leaves = limited.submit(log.adder("cancelled"));
  EXPECT_TRUE(limited.try_execute(log.adder("ran")));
  EXPECT_TRUE(throws<Rejected>([&] { limited.execute([] {}); }, "limited executor"));
  EXPECT_TRUE(leaves.cancel());
  EXPECT_TRUE(limited.try_execute(log.adder("ran")));
  gate.open();
  wide.close();
  EXPECT_EQ(log.text(), "ran ran");
  EXPECT_THROW(limited.execute([] {}), Rejected);
  EXPECT_TRUE(throws<std::invalid_argument>([&] { LimitedExecutor(pool, {.concurrency = 0}); },
                                            "concurrency"));
}

TEST_F(Limited, AWaitingWorkerRunsItsTasksAndSteps) {
  LimitedExecutor limited(pool, {.concurrency = 2});
  const auto nested = [&] {
    return limited.submit([] { return 1; }).then(limited, std::negate<>()).get();
  };
  EXPECT_EQ(pool.submit(nested).get(), -1);
  EXPECT_EQ(limited.submit(nested).get(), -1);
  limited.set_concurrency(1);
  pool.wait_idle();
  EXPECT_THROW(limited.submit(nested).get(), std::logic_error);
}

TEST_F(Limited, ManyAsyncBodiesNeverPassTheLimit) {
  LimitedExecutor limited(wide, {.concurrency = 3, .capacity = 16});
  std::atomic<int> inside = 0;
  std::atomic<int> ended = 0;
  for (int i = 0; i < 3000; ++i) {
    limited.execute([&]() -> Future<void> {
      EXPECT_LE(++inside, 3);
      co_await pool.submit([] {}).then(limited, [] {});
      --inside;
      ++ended;
    });
  }
  wide.close();
  EXPECT_EQ(ended, 3000);
}

TEST_F(Limited, WhatATaskStartsOnItsOwnExecutorNeedsAPlaceToo) {
  LimitedExecutor limited(pool, {.concurrency = 3});
  Scheduler scheduler(pool);
  Promise<void> reply;
  const SharedFuture<void> replied = reply.get_future().share();
  const auto child = [&]() -> Future<void> {
    log.add("+");
    co_await replied;
  };
  auto parent = limited.submit([&]() -> Future<void> {
    TaskGroup group(limited);
    for (int i = 0; i < 3; ++i) {
      group.spawn(child);
      static_cast<void>(retry(limited, scheduler, child));
    }
    co_await group.join();
  });
  pool.wait_idle();
  EXPECT_EQ(log.text(), "+ +");
  reply.set_value();
  parent.get();
  pool.wait_idle();
  EXPECT_EQ(log.entries().size(), 6U);
}

}  // namespace
}  // namespace crewpool::test
