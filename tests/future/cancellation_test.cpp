// Which cancellations are silent, and how far one reaches.

#include <algorithm>
#include <atomic>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

using Cancellation = Composition;

TEST_F(Cancellation, ABrokenPromiseReachesRecover) {
  auto result = Promise<int>()
                    .get_future()
                    .then(pool, [](int value) { return value; })
                    .recover(pool, [](const std::exception_ptr&) { return -1; });
  EXPECT_EQ(result.get(), -1);
}

TEST_F(Cancellation, ABrokenPromiseIsReportedOnlyWhereAStepWaited) {
  auto broken = Promise<int>().get_future();
  EXPECT_EQ(fate_of(std::move(broken)), "cancelled");
  Promise<int>().get_future();
  EXPECT_EQ(reported(), "");
  Promise<int>().get_future().then(pool, [](int) {});
  EXPECT_TRUE(contains(reported(), "Promise was destroyed unset"));
}

TEST_F(Cancellation, APromiseThatGivesUpIsSilent) {
  Promise<int> promise;
  auto result = promise.get_future().recover(pool, [](const std::exception_ptr&) { return -1; });
  EXPECT_TRUE(promise.cancel());
  EXPECT_FALSE(promise.set_value(1));
  EXPECT_EQ(fate_of(std::move(result)), "cancelled");
}

TEST_F(Cancellation, AnotherFuturesCancellationIsAnErrorOfTheBodyThatItEscapes) {
  auto waiter = pool.submit([] { cancelled_future().get(); });
  waiter.wait();
  EXPECT_FALSE(waiter.cancelled());
  waiter = {};
  pool.execute([] { cancelled_future().get(); });
  EXPECT_EQ(reported(), "crewpool: the task was cancelled crewpool: the task was cancelled");
}

TEST_F(Cancellation, ABodyMayCancelItself) {
  pool.execute([] { throw Cancelled("enough"); });
  auto future = pool.submit([] { throw Cancelled("enough"); });
  future.wait();
  EXPECT_TRUE(future.cancelled());
}

TEST_F(Cancellation, ASeriesOutlivesACancellationThatItDidNotAskFor) {
  Scheduler scheduler(pool, {.clock = &clock});
  int runs = 0;
  const auto series = scheduler.schedule_at_fixed_rate(1s, 1s, [&] {
    if (++runs == 1) cancelled_future().get();
  });
  clock.advance(3s);
  EXPECT_EQ(runs, 3);
  EXPECT_EQ(series.counts().failures, 1U);
  EXPECT_EQ(reported(), "crewpool: the task was cancelled");
}

TEST_F(Cancellation, WhatABodyThrowsAfterAStopRequestIsNotReported) {
  const auto throws_when_stopped = [&](const std::stop_token& token) {
    log.add("started");
    await_stop(token);
    throw std::runtime_error("interrupted");
  };
  auto task = pool.submit(throws_when_stopped);
  log.await(1);
  EXPECT_TRUE(task.cancel_and_wait());

  Scheduler scheduler(pool);
  auto series = scheduler.schedule_with_fixed_delay(0s, 1h, throws_when_stopped);
  log.await(2);
  EXPECT_TRUE(series.cancel_and_wait());

  auto coroutine = pool.submit(
      [&](std::stop_token token) -> Future<void> { co_return throws_when_stopped(token); });
  log.await(3);
  EXPECT_TRUE(coroutine.cancel_and_wait());

  scheduler.execute(throws_when_stopped);
  log.await(4);
  scheduler.shutdown_now();

  pool.execute(throws_when_stopped);
  log.await(5);
  pool.shutdown_now();
}

TEST_F(Cancellation, ItReachesWhatATaskWaitsForAndLetsThatReturnFirst) {
  ThreadPool other(options(1));
  const std::vector<std::function<void()>> waits{
      [&] { other.submit(slow_to_stop()).get(); },
      [&] {
        TaskGroup group(other);
        group.spawn(slow_to_stop());
        group.wait();
      },
      [&] { invoke_all(other, std::vector{slow_to_stop()}); },
      [&] { invoke_any(other, std::vector{slow_to_stop()}); },
      [&] { when_all(other.submit(slow_to_stop()), ready_future()).get(); }};
  for (const auto& wait : waits) {
    std::destroy_at(&gate), std::construct_at(&gate);
    std::destroy_at(&started), std::construct_at(&started);
    const std::size_t before = log.entries().size();
    auto parent = pool.submit([&] {
      EXPECT_THROW(wait(), Cancelled);
      log.add("unwound");
    });
    started.pass();
    parent.cancel();
    gate.await_arrivals();
    gate.open();
    parent.cancel_and_wait();
    const Strings entries = log.entries();
    EXPECT_EQ(Strings(entries.begin() + static_cast<std::ptrdiff_t>(before), entries.end()),
              (Strings{"stopped", "unwound"}));
  }
}

TEST_F(Cancellation, ItMeetsTheNextWaitAndOnlyThat) {
  Promise<void> never_set;
  auto task = pool.submit([&] {
    gate.pass();
    log.add(fate_of(never_set.get_future()));
    log.add(fate_of(pool.submit([] {})));
  });
  gate.await_arrivals();
  task.cancel();
  gate.open();
  task.cancel_and_wait();
  EXPECT_EQ(log.text(), "cancelled value");
  EXPECT_TRUE(never_set.stop_token().stop_requested());
}

TEST_F(Cancellation, ABodyWithATokenDoesItsOwnStopping) {
  auto task = pool.submit([&](const std::stop_token& token) {
    started.open();
    await_stop(token);
    log.add(fate_of(pool.submit([] {})));
  });
  started.pass();
  task.cancel_and_wait();
  EXPECT_EQ(log.text(), "value");
}

TEST_F(Cancellation, ItPassesNoShieldPlainWaitOrSharedFuture) {
  const std::vector<std::function<void(Future<void>)>> waits{
      [](Future<void> future) { fate_of(shield(std::move(future))); },
      [](const Future<void>& future) { future.wait(); },
      [](const Future<void>& future) { future.wait_for(patience); },
      [](Future<void> future) { future.share().get(); },
      [](Future<void> future) { fate_of(future.share().future()); }};
  for (const auto& wait : waits) {
    Promise<void> promise;
    Sleeper worker;
    auto task = pool.submit([&] {
      worker.enrol();
      wait(promise.get_future());
    });
    worker.await_sleep();
    task.cancel();
    EXPECT_TRUE(promise.set_value());
    task.cancel_and_wait();
  }
}

TEST_F(Cancellation, ACancelledCoroutineCanCleanUp) {
  ThreadPool wide(options(4));
  std::atomic<int> refunds = 0;
  const auto order = [&](Future<void> payment) -> Future<void> {
    co_await resume_on(wide);
    bool failed = false;
    try {
      started.open();
      co_await payment;
    } catch (const Cancelled&) {
      failed = true;
    }
    if (failed) co_await pool.submit([&] { ++refunds; });
  };
  constexpr int orders = 200;
  std::vector<Promise<void>> payments(orders);
  std::vector<Future<void>> all;
  all.reserve(orders);
  for (auto& payment : payments) all.push_back(order(payment.get_future()));
  wide.wait_idle();
  for (auto& one : all) one.cancel();
  for (auto& one : all) one.cancel_and_wait();
  EXPECT_EQ(refunds, orders);
}

TEST_F(Cancellation, ACoroutineWhoseInputWonGetsTheValueAndIsCancelledAtItsNextWait) {
  Promise<int> first;
  Promise<int> second;
  auto coroutine = pool.submit([&]() -> Future<void> {
    log.add(std::to_string(co_await first.get_future()));
    log.add(std::to_string(co_await second.get_future()));
  });
  pool.wait_idle();
  pool.pause();
  EXPECT_TRUE(first.set_value(1));
  coroutine.cancel();
  pool.resume();
  coroutine.cancel_and_wait();
  EXPECT_EQ(log.text(), "1");
  EXPECT_FALSE(second.set_value(2));
}

TEST_F(Cancellation, ItNeverReachesWorkThatWasMerelyStarted) {
  Future<int> child;
  auto parent = pool.submit([&] {
    child = pool.submit([] { return 7; });
    gate.pass();
  });
  gate.await_arrivals();
  parent.cancel();
  gate.open();
  parent.cancel_and_wait();
  EXPECT_EQ(child.get(), 7);
}

TEST_F(Cancellation, AJoinCarriesTheFirstFailureAndCancelsItsGroup) {
  TaskGroup group(pool);
  group.spawn(thrower("first"));
  EXPECT_EQ(fate_of(group.join()), "first");

  group.spawn(slow_to_stop());
  started.pass();
  auto join = group.join();
  gate.open();
  EXPECT_TRUE(join.cancel_and_wait());
  EXPECT_EQ(log.text(), "stopped");
}

TEST_F(Cancellation, ASharedErrorIsReportedOnceHoweverManyReadersDropIt) {
  const auto shared = pool.submit(thrower("shared")).share();
  shared.wait();
  for (int i = 0; i < 3; ++i) shared.future();
  EXPECT_EQ(reported(), "shared");
}

TEST_F(Cancellation, ATimeoutMeetsTheNextParallelLoopAndOnlyThat) {
  Scheduler scheduler({.clock = &clock});
  std::atomic<int> calls = 0;
  const auto loop = [&] { parallel_for(pool, 0, 100, [&](int) { ++calls; }); };
  auto task = pool.submit([&] {
                    gate.pass();
                    EXPECT_THROW(loop(), Cancelled);
                    loop();
                  })
                  .with_timeout(scheduler, 1s);
  gate.await_arrivals();
  clock.advance(1s);
  gate.open();
  task.cancel_and_wait();
  EXPECT_EQ(calls, 100);
  EXPECT_EQ(fate_of(std::move(task)), "timed out");
}

}  // namespace
}  // namespace crewpool::test
