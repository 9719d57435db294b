// What shutdown(), close(), destructors and shutdown_within() wait for.

#include <algorithm>
#include <atomic>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

using GracefulEnd = Composition;

TEST_F(GracefulEnd, ShutdownRunsTheContinuationsOfAcceptedTasks) {
  occupy(pool, gate);
  std::atomic<int> ran = 0;
  for (int i = 0; i < 100; ++i) pool.submit([] {}).then(pool, [] {}).then(pool, [&] { ++ran; });
  pool.shutdown();
  EXPECT_EQ(fate_of(ready_future().then(pool, [] {})), "rejected");
  gate.open();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(ran, 100);
}

TEST_F(GracefulEnd, APoolWaitsForWhatAnotherFeedsIt) {
  ThreadPool web(options(2));
  occupy(pool, gate);
  std::atomic<int> finished = 0;
  for (int i = 0; i < 100; ++i) {
    web.execute([&]() -> Future<void> {
      co_await pool.submit([] {});
      co_await resume_on(pool);
      co_await resume_on(web);
      ++finished;
    });
  }
  Background closer([&] { web.close(); });
  gate.open();
  closer.join();
  EXPECT_EQ(finished, 100);
}

TEST_F(GracefulEnd, APoolWithNoThreadYetWaitsToo) {
  ThreadPool unused(options(1));
  auto step = pool.submit(gate.blocker()).then(unused, [] { return 1; });
  unused.shutdown();
  gate.open();
  EXPECT_EQ(step.get(), 1);
  EXPECT_TRUE(unused.await_termination(patience));
}

TEST_F(GracefulEnd, PoolsEndInAnyOrder) {
  for (const bool first_goes_first : {true, false}) {
    std::atomic<int> steps = 0;
    auto first = std::make_unique<ThreadPool>(options(1));
    auto second = std::make_unique<ThreadPool>(options(1));
    for (int chain = 0; chain < 20; ++chain) {
      Future<void> last = first->submit([] {});
      for (int i = 0; i < 50; ++i)
        last = std::move(last).then(i % 2 == 0 ? *second : *first, [&] { ++steps; });
    }
    (first_goes_first ? first : second).reset();
    first.reset();
    second.reset();
    EXPECT_EQ(steps, 1000);
  }
}

TEST_F(GracefulEnd, AClosingWorkerHelps) {
  pool.submit([&] {
        ThreadPool inner(options(1));
        pool.submit([] {}).then(inner, log.adder("step"));
      })
      .get();
  EXPECT_EQ(log.text(), "step");
}

TEST_F(GracefulEnd, WhatNoAcceptedWorkFeedsFailsVisibly) {
  Scheduler scheduler;
  Promise<void> promise;
  Future<void> after_promise;
  Future<void> after_timer;
  Future<void> after_pause;
  pool.pause();
  auto timer = scheduler.schedule(1h, [] {}).share();
  {
    ThreadPool brief(options(1));
    after_promise = promise.get_future().then(brief, [] {});
    after_timer = timer.future().then(brief, [] {});
    after_pause = pool.submit([] {}).then(brief, [] {});
  }
  promise.set_value();
  pool.resume();
  EXPECT_EQ(fate_of(std::move(after_pause)), "rejected");
  EXPECT_FALSE(after_timer.done());
  after_promise = {};
  EXPECT_TRUE(contains(reported(), "is shut down"));
}

TEST_F(GracefulEnd, APoolDoesNotWaitForTheTaskThatClosesIt) {
  auto inner = std::make_unique<ThreadPool>(options(1));
  auto step = pool.submit([&] {
                    gate.pass();
                    inner.reset();
                  })
                  .then(*inner, [] {});
  gate.open();
  EXPECT_EQ(fate_of(std::move(step)), "rejected");
}

TEST_F(GracefulEnd, PartsOfOneShutdownTakeEachOthersWork) {
  ThreadPool db(options(1));
  Scheduler scheduler;
  const auto far = scheduler.schedule(1h, log.adder("far"));
  const auto series = scheduler.schedule_at_fixed_rate(1h, 1h, log.adder("series"));
  pool.execute([&]() -> Future<void> {
    gate.pass();
    co_await db.submit(log.adder("query")).with_timeout(scheduler, 1h);
    co_await sleep_for(scheduler, 1ms);
    scheduler.schedule(1ms, [&] { db.execute([&] { pool.execute(log.adder("last")); }); });
  });
  bool ended = false;
  Background ender([&] { ended = shutdown_within(patience, db, scheduler, pool); });
  ASSERT_TRUE(eventually([&] { return series.done(); }));
  EXPECT_THROW(db.execute([] {}), Rejected);
  EXPECT_THROW(scheduler.execute([] {}), Rejected);
  gate.open();
  ender.join();
  EXPECT_TRUE(ended);
  EXPECT_EQ(log.text(), "query last");
  EXPECT_TRUE(far.cancelled());
  EXPECT_EQ(db.state(), RunState::terminated);
  EXPECT_EQ(scheduler.state(), RunState::terminated);
}

TEST_F(GracefulEnd, AtTheEndOfTheBudgetTheRestIsCancelled) {
  Promise<void> never_set;
  auto suspended = pool.submit([&]() -> Future<void> {
    const auto local = on_destruction(log.adder("unwound"));
    co_await never_set.get_future();
  });
  pool.execute([&](const std::stop_token& token) {
    started.open();
    await_stop(token);
  });
  auto queued = pool.submit(log.adder("ran"));
  started.pass();
  shutdown_within(10ms, pool);
  EXPECT_TRUE(queued.cancelled());
  EXPECT_TRUE(suspended.cancelled());
  EXPECT_EQ(log.await(1), Strings{"unwound"});
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_F(GracefulEnd, ABodyThatIgnoresTheBudgetDoesNotBlockTheDestructors) {
  const auto stuck = std::make_shared<Gate>();
  Future<void> task;
  Future<void> job;
  {
    ThreadPool brief(1);
    Scheduler scheduler;
    task = brief.submit([stuck] { stuck->pass(); });
    job = scheduler.submit([stuck] { stuck->pass(); });
    stuck->await_arrivals(2);
    EXPECT_FALSE(shutdown_within(1ms, brief, scheduler));
  }
  stuck->open();
  task.cancel_and_wait();
  job.cancel_and_wait();
}

TEST_F(GracefulEnd, APartsOwnThreadCannotShutItDownWithinABudget) {
  EXPECT_THROW(pool.submit([&] { return shutdown_within(1s, pool); }).get(), std::logic_error);
  EXPECT_EQ(pool.state(), RunState::running);
}

TEST_F(GracefulEnd, NoSerialTaskStartsAfterItsPoolHasEnded) {
  Promise<void> promise;
  Future<void> behind;
  {
    ThreadPool brief(options(1));
    SerialExecutor serial(brief);
    serial.execute([&] { return promise.get_future(); });
    behind = serial.submit(log.adder("ran"));
    serial.execute(log.adder("ran"));
  }
  promise.set_value();
  EXPECT_EQ(fate_of(std::move(behind)), "rejected");
  EXPECT_TRUE(contains(reported(), "is shut down"));
  EXPECT_EQ(log.text(), "");
}

TEST_F(GracefulEnd, APoolDoesNotWaitForAnotherLibrarysAwaiter) {
  struct Parked : std::suspend_always {
    void await_suspend(std::coroutine_handle<> frame) const { *handle = frame; }
    std::coroutine_handle<>* handle;
  };
  std::coroutine_handle<> handle;
  auto parked = pool.submit([&]() -> Future<void> { co_await Parked{{}, &handle}; });
  pool.wait_idle();
  EXPECT_TRUE(parked.cancel());
  pool.close();
  handle.resume();
}

TEST_F(GracefulEnd, SwallowingCancelledCannotSpinWithinABudget) {
  Scheduler scheduler;
  int caught = 0;
  pool.execute([&]() -> Future<void> {
    for (;;) {
      try {
        co_await sleep_for(scheduler, 1h);
      } catch (const Cancelled&) {
        ++caught;
      }
    }
  });
  pool.wait_idle();
  EXPECT_TRUE(shutdown_within(patience, pool, scheduler));
  EXPECT_EQ(caught, 1);
}

}  // namespace
}  // namespace crewpool::test
