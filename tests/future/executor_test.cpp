// Steps and coroutines on each kind of executor.

#include <algorithm>
#include <atomic>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

// Runs its tasks only when asked to.
struct EventLoop {
  void execute(Task task) {
    if (refuses) throw std::runtime_error("closed");
    tasks.push_back(std::move(task));
  }
  std::size_t run() {
    std::size_t count = 0;
    for (; count < tasks.size(); ++count) Task(std::move(tasks[count]))();
    tasks.clear();
    return count;
  }

  bool refuses = false;
  std::vector<Task> tasks;
};
static_assert(Executor<EventLoop> && Executor<ThreadPool> && Executor<SerialExecutor>);

using Executors = Composition;

TEST_F(Executors, AChainAGroupAndACoroutineRunOnAnEventLoop) {
  EventLoop loop;
  Promise<int> promise;
  auto chain = ready_future(1).then(loop, [](int value) { return value + 1; });
  const auto stay = [&]() -> Future<int> {
    co_await resume_on(loop);
    co_return co_await promise.get_future();
  };
  auto coroutine = stay();
  TaskGroup group(loop);
  group.spawn(log.adder("member"));
  EXPECT_EQ(loop.run(), 3U);
  group.wait();
  promise.set_value(3);
  EXPECT_FALSE(coroutine.done());
  EXPECT_EQ(loop.run(), 1U);
  EXPECT_EQ(chain.get() + coroutine.get(), 5);
  EXPECT_EQ(log.text(), "member");
}

TEST_F(Executors, OneThatThrowsOrDropsATaskRejectsTheStep) {
  EventLoop loop;
  const auto hop = [&]() -> Future<void> { co_await resume_on(loop); };
  auto dropped = ready_future().then(loop, [] {});
  auto dropped_hop = hop();
  loop.tasks.clear();
  loop.refuses = true;
  EXPECT_EQ(fate_of(std::move(dropped)), "rejected");
  EXPECT_EQ(fate_of(std::move(dropped_hop)), "rejected");
  EXPECT_EQ(fate_of(ready_future().then(loop, [] {})), "rejected");
  EXPECT_EQ(fate_of(hop()), "rejected");
}

TEST_F(Executors, StepsOnASerialExecutorNeverOverlap) {
  ThreadPool wide(options(4));
  SerialExecutor serial(wide, {.capacity = 1});
  int unguarded = 0;
  const auto count = [&]() -> Future<void> {
    co_await resume_on(serial);
    ++unguarded;
    co_await wide.submit([] {});
    ++unguarded;
  };
  std::vector<Future<void>> all;
  for (int i = 0; i < 500; ++i) {
    all.push_back(count());
    all.push_back(wide.submit([] {}).then(serial, [&] { ++unguarded; }));
  }
  when_all(std::move(all)).get();
  EXPECT_EQ(unguarded, 1500);
}

TEST_F(Executors, OneThatCameByResumeOnHoldsItsPlaceOnlyWhileItRuns) {
  SerialExecutor serial(pool);
  const auto visit = [&]() -> Future<int> {
    co_await resume_on(serial);
    co_return co_await serial.submit([] { return 6; });
  };
  EXPECT_EQ(visit().get(), 6);
}

TEST_F(Executors, ACoroutineStaysOnItsPoolAcrossEveryAwait) {
  ThreadPool other(options(1));
  Scheduler scheduler({.clock = &clock});
  const auto home = pool.submit([] { return std::this_thread::get_id(); }).get();
  int at_home = 0;
  const auto wander = [&]() -> Future<void> {
    co_await resume_on(pool);
    co_await other.submit([&] { gate.pass(); });
    at_home += std::this_thread::get_id() == home ? 1 : 0;
    started.open();
    co_await sleep_for(scheduler, 1s);
    at_home += std::this_thread::get_id() == home ? 1 : 0;
  };
  auto done = wander();
  gate.await_arrivals();
  pool.wait_idle();
  gate.open();
  started.pass();
  pool.wait_idle();
  clock.advance(1s);
  EXPECT_TRUE(done.done());
  EXPECT_EQ(at_home, 2);
}

TEST_F(Executors, SwallowingCancelledCannotSpin) {
  auto scheduler = std::make_unique<Scheduler>();
  Scheduler& sleeps_on = *scheduler;
  int caught = 0;
  const auto stubborn = [&](std::shared_ptr<void> /*local*/) -> Future<void> {
    for (;;) {
      try {
        co_await sleep_for(sleeps_on, 1h);
      } catch (const std::exception&) {
        ++caught;
      }
    }
  };
  auto done = stubborn(on_destruction(log.adder("destroyed")));
  scheduler.reset();
  EXPECT_EQ(caught, 1);
  EXPECT_EQ(log.text(), "destroyed");
  EXPECT_TRUE(done.cancelled());
}

TEST_F(Executors, ACoroutineWhosePoolHasEndedUnwinds) {
  Promise<void> promise;
  Future<void> orphan;
  {
    ThreadPool brief(options(1));
    orphan = brief.submit([&]() -> Future<void> {
      const auto local = on_destruction(log.adder("unwound"));
      co_await promise.get_future();
      log.add("went on");
    });
  }
  promise.set_value();
  orphan.wait();
  EXPECT_FALSE(orphan.cancelled());
  EXPECT_EQ(fate_of(std::move(orphan)), "cancelled");
  EXPECT_EQ(log.text(), "unwound");
}

TEST_F(Executors, AWaitingWorkerRunsAStepThatReachesASerialExecutorLater) {
  SerialExecutor serial(pool);
  Promise<int> promise;
  const auto wait = [&] { return promise.get_future().then(serial, std::negate<>()).get(); };
  EXPECT_EQ(wake_worker(wait, [&] { promise.set_value(1); }), -1);
}

TEST_F(Executors, ASerialTaskThatBlocksRunsTheStepsThatItNeeds) {
  SerialExecutor serial(pool);
  Scheduler scheduler;
  const auto nap = [&]() -> Future<int> {
    co_await sleep_for(scheduler, 1ms);
    co_return 1;
  };
  EXPECT_EQ(serial.submit([&] { return nap().then(serial, std::negate<>()).get(); }).get(), -1);
}

TEST_F(Executors, AStepThatAHolderNeedsGoesAheadOfIt) {
  SerialExecutor serial(pool);
  Promise<int> early;
  Promise<int> late;
  auto queued_first = early.get_future().then(serial, std::negate<>());
  auto queued_second = late.get_future().then(serial, std::negate<>());
  auto holder = serial.submit([&]() -> Future<int> {
    early.set_value(1);
    co_return co_await queued_first + co_await queued_second;
  });
  pool.wait_idle();
  late.set_value(2);
  EXPECT_EQ(holder.get(), -3);
}

TEST_F(Executors, ASerialTaskMayCallSeveralAsyncBodies) {
  SerialExecutor serial(pool);
  std::array<Promise<void>, 2> promises;
  serial.execute([&] {
    for (auto& promise : promises) Task([&] { return promise.get_future(); })();
  });
  pool.wait_idle();
  for (auto& promise : promises) promise.set_value();
  EXPECT_EQ(serial.submit([] { return 1; }).get(), 1);
}

TEST_F(Executors, WhatADeeplyResumedCoroutineStartsDoesNotWaitForIt) {
  const auto link = [&](Future<void> before) -> Future<void> {
    co_await before;
    Gate ran;
    auto step = ready_future().then(pool, [&] { ran.open(); });
    ran.pass();
    step.wait();
  };
  Promise<void> first;
  Future<void> last = first.get_future();
  for (int i = 0; i < 40; ++i) last = link(std::move(last));
  first.set_value();
  EXPECT_EQ(fate_of(std::move(last)), "value");
}

}  // namespace
}  // namespace crewpool::test
