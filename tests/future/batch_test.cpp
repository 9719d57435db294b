// Waiting for many tasks: when_all, when_any, invoke_all, invoke_any, queues, groups and loops.

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <list>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

using WhenAll = Composition;
using WhenAny = Composition;
using InvokeAll = Composition;
using InvokeAny = Composition;
using Completions = Composition;
using Group = Composition;

using Tasks = std::vector<std::function<void()>>;

template <class Range>
concept Gathers = requires(Range&& futures) { when_all(std::forward<Range>(futures)); };
static_assert(Gathers<std::vector<Future<int>>> && Gathers<std::list<ScheduledFuture<int>>>);
static_assert(!Gathers<std::vector<Future<int>>&> && !Gathers<std::vector<int>>);

TEST_F(WhenAll, GivesValuesInInputOrder) {
  std::array<Promise<std::unique_ptr<int>>, 2> promises;
  auto all = when_all(std::array{promises[0].get_future(), promises[1].get_future()});
  promises[1].set_value(std::make_unique<int>(1));
  EXPECT_FALSE(all.done());
  promises[0].set_value(std::make_unique<int>(0));
  EXPECT_EQ(*all.get().at(1), 1);
  EXPECT_TRUE(when_all(std::vector<Future<int>>()).get().empty());
}

TEST_F(WhenAll, GivesATupleOfDifferentTypes) {
  int target = 0;
  auto [nothing, box, reference] =
      when_all(ready_future(), ready_future(std::make_unique<int>(7)), pool.submit([&]() -> int& {
        return target;
      })).get();
  static_assert(std::is_same_v<decltype(nothing), std::monostate>);
  EXPECT_EQ(*box, 7);
  EXPECT_EQ(&reference.get(), &target);
}

TEST_F(WhenAll, WaitsForEveryInputAndReportsAllErrorsButTheFirst) {
  Promise<void> last;
  Future<void> all = when_all(std::array{cancelled_future(), pool.submit(thrower("a")),
                                         pool.submit(thrower("b")), last.get_future()});
  pool.wait_idle();
  EXPECT_FALSE(all.done());
  last.set_value();
  EXPECT_EQ(fate_of(std::move(all)), "a");
  EXPECT_EQ(reported(), "b");
}

TEST_F(WhenAll, NestsToAnyDepthAndCancelsEveryInput) {
  for (const bool cancels : {false, true}) {
    Promise<void> start;
    Future<void> end = start.get_future();
    for (int i = 0; i < very_many / 2; ++i) end = when_all(std::array{std::move(end)});
    if (cancels) end.cancel();
    EXPECT_EQ(start.set_value(), !cancels);
    EXPECT_EQ(fate_of(std::move(end)), cancels ? "cancelled" : "value");
  }
}

TEST_F(WhenAll, AWaitingWorkerRunsALaterInputThatTheFirstNeeds) {
  Promise<int> first;
  auto result = pool.submit(
      [&] { return when_all(first.get_future(), pool.submit([&] { first.set_value(7); })).get(); });
  EXPECT_EQ(std::get<0>(result.get()), 7);
}

TEST_F(WhenAny, TakesTheFirstToSettleAndCancelsTheOthers) {
  std::array<Promise<std::unique_ptr<int>>, 2> promises;
  auto any = when_any(promises[0].get_future(), promises[1].get_future());
  promises[1].set_value(std::make_unique<int>(7));
  const auto winner = any.get();
  EXPECT_EQ(winner.index, 1U);
  EXPECT_EQ(*winner.value, 7);
  EXPECT_TRUE(promises[0].stop_token().stop_requested());
  EXPECT_EQ(fate_of(when_any(failed_future<void>("boom"), ready_future())), "boom");
  EXPECT_THROW(when_any(std::vector<Future<int&>>()), std::invalid_argument);
}

TEST_F(WhenAny, CancellingItCancelsEveryInput) {
  std::array<Promise<void>, 2> promises;
  EXPECT_TRUE(when_any(promises[0].get_future(), promises[1].get_future()).cancel());
  EXPECT_FALSE(promises[0].set_value() || promises[1].set_value());
}

TEST_F(WhenAny, AWaitingWorkerWakesToRunAStepThatIsQueuedLater) {
  std::array<Promise<void>, 2> promises;
  const auto wait = [&] {
    return when_any(promises[0].get_future(), promises[1].get_future().then(pool, [] {})).get();
  };
  EXPECT_EQ(wake_worker(wait, [&] { promises[1].set_value(); }).index, 1U);
}

TEST_F(WhenAny, NestsToAnyDepthUnderAWaitingWorker) {
  auto result = pool.submit([&] {
    Future<int> end = pool.submit([] { return 7; });
    for (int i = 0; i < very_many / 2; ++i) {
      end = when_any(std::move(end)).then(pool, [](Winner<int> winner) { return winner.value; });
    }
    return end.get();
  });
  EXPECT_EQ(result.get(), 7);
}

TEST_F(InvokeAll, ReturnsSettledFuturesInOrderDespiteFailures) {
  const Tasks tasks{log.adder("a"), thrower("boom"), log.adder("b")};
  auto futures = pool.submit([&] { return invoke_all(pool, tasks); }).get();
  ASSERT_EQ(futures.size(), 3U);
  EXPECT_TRUE(std::ranges::all_of(futures, [](const auto& future) { return future.done(); }));
  EXPECT_EQ(fate_of(std::move(futures[1])), "boom");
  EXPECT_EQ(log.text(), "a b");
  EXPECT_TRUE(invoke_all(pool, Tasks()).empty());
}

TEST_F(InvokeAll, CancelsTheUnfinishedAtTheTimeoutEvenOnAFullPool) {
  ThreadPool small({.core_threads = 1, .queue_capacity = 1});
  const std::vector<std::function<void(std::stop_token)>> endless(3, await_stop);
  const auto futures = invoke_all(small, endless, 5ms);
  EXPECT_EQ(std::ranges::count_if(futures, [](const auto& future) { return future.cancelled(); }),
            3);
  small.wait_idle();  // so the running one was asked to stop
}

TEST_F(InvokeAll, SubmitsNothingWithoutTime) {
  std::vector<Task> move_only;
  move_only.emplace_back(log.adder("ran"));
  EXPECT_TRUE(invoke_all(pool, std::move(move_only), 0s).at(0).cancelled());
  EXPECT_EQ(pool.stats().largest, 0U);
}

TEST_F(InvokeAll, ARefusalCancelsAllAndPropagates) {
  ThreadPool small({.core_threads = 1, .queue_capacity = 1, .when_full = WhenFull::reject});
  occupy(small, gate);
  EXPECT_THROW(invoke_all(small, Tasks(2, log.adder("ran"))), Rejected);
  gate.open();
  small.close();
  EXPECT_EQ(log.text(), "");
}

TEST_F(InvokeAny, ReturnsTheFirstSuccessAndStopsTheRest) {
  ThreadPool two(options(2));
  const std::vector<std::function<std::unique_ptr<int>(std::stop_token)>> tasks{
      [&](const std::stop_token& token) { return std::make_unique<int>(slow_to_stop()(token)); },
      [&](const std::stop_token&) { return started.pass(), std::make_unique<int>(7); }};
  EXPECT_EQ(*invoke_any(two, tasks), 7);
  gate.open();
  EXPECT_EQ(log.await(1), Strings{"stopped"});
}

TEST_F(InvokeAny, ThrowsTheLastFailureIfAllFail) {
  EXPECT_TRUE(throws<std::runtime_error>(
      [&] { invoke_any(pool, Tasks{thrower("a"), thrower("z")}); }, "z"));
  EXPECT_THROW(invoke_any(pool, Tasks()), std::invalid_argument);
}

TEST_F(InvokeAny, ThrowsAtTheTimeoutAndCancels) {
  occupy(pool, gate);
  EXPECT_THROW(invoke_any(pool, Tasks(2, log.adder("ran")), 1ms), TimedOut);
  EXPECT_EQ(pool.stats().queued, 0U);
  gate.open();
}

TEST_F(InvokeAny, SubmitsNoMoreOnceOneHasSucceeded) {
  ThreadPool full({.core_threads = 1, .queue_capacity = 0, .when_full = WhenFull::caller_runs});
  occupy(full, gate);
  invoke_any(full, Tasks{thrower("a"), log.adder("b"), log.adder("c")});
  EXPECT_EQ(log.text(), "b");
  gate.open();
}

TEST_F(Completions, ComeInFinishingOrderFailuresIncluded) {
  CompletionQueue<void> queue;
  std::array<Promise<void>, 3> promises;
  for (auto& promise : promises) queue.add(promise.get_future());
  EXPECT_FALSE(queue.poll() || queue.poll(1ms));
  promises[2].set_exception(error("boom"));
  promises[0].set_value();
  queue.cancel_all();
  EXPECT_EQ(queue.size(), 3U);
  while (auto next = queue.take()) log.add(fate_of(std::move(*next)));
  EXPECT_EQ(log.text(), "boom value cancelled");
}

TEST_F(Completions, AWaitingWorkerWakesToRunWhatIsQueuedLater) {
  CompletionQueue<int> queue;
  std::array<Promise<int>, 2> promises;
  for (auto& promise : promises) queue.add(promise.get_future().then(pool, std::negate<>()));
  const auto take = [&] { return queue.take()->get(); };
  EXPECT_EQ(wake_worker(take, [&] { promises[0].set_value(1); }), -1);
  EXPECT_EQ(wake_worker(take, [&] { queue.add(pool.submit([] { return 2; })); }), 2);
  promises[1].cancel();
}

TEST_F(Completions, ADestroyedQueueReportsItsErrorsWithoutWaitingForTheRest) {
  Promise<void> pending;
  {
    CompletionQueue<void> queue;
    queue.add(pending.get_future());
    queue.add(pool.submit(thrower("early")));
    pool.wait_idle();
    queue.add(pool.submit(gate.blocker()).then(pool, thrower("late")));
  }
  gate.open();
  EXPECT_EQ(reported(), "early late");
  EXPECT_TRUE(pending.set_value());
}

TEST_F(Group, TheFirstErrorCancelsTheRestAndTheGroupCanBeUsedAgain) {
  ThreadPool two(options(2));
  TaskGroup group(two);
  group.spawn(slow_to_stop());
  started.pass();
  Gate all_spawned;
  group.spawn([&] { all_spawned.pass(), thrower("boom")(); });
  group.spawn(log.adder("queued"));
  all_spawned.open();
  gate.open();
  EXPECT_TRUE(throws<std::runtime_error>([&] { group.wait(); }, "boom"));
  group.spawn(log.adder("again"));
  group.wait();
  EXPECT_EQ(log.text(), "stopped again");
}

TEST_F(Group, ItsScopeNeverExitsWhileAMemberRuns) {
  Background owner([&] {
    try {
      TaskGroup group(pool);
      group.spawn(slow_to_stop());
      started.pass();
      throw std::runtime_error("exited");
    } catch (const std::runtime_error& thrown) {
      log.add(thrown.what());
    }
  });
  gate.await_arrivals();
  gate.open();
  owner.join();
  EXPECT_EQ(log.text(), "stopped exited");
}

TEST_F(Group, AnErrorThatNobodyWaitedForIsReported) {
  TaskGroup(pool).spawn(thrower("boom"));
  EXPECT_EQ(reported(), "boom");
}

TEST_F(Group, ACancelledGroupDropsNewMembersAndSaysSo) {
  TaskGroup group(pool);
  group.cancel();
  group.spawn(log.adder("ran"));
  EXPECT_FALSE(group.try_spawn(log.adder("ran")));
  EXPECT_THROW(group.wait(), Cancelled);
  EXPECT_EQ(log.text(), "");
}

TEST_F(Group, AWaitingWorkerWakesToRunAMemberSpawnedLater) {
  pool.resize({.core_threads = 2, .max_threads = 2});
  TaskGroup group(pool);
  group.spawn(gate.blocker());
  gate.await_arrivals();
  EXPECT_TRUE(
      wake_worker([&] { return group.wait(), true; }, [&] { group.spawn([&] { gate.open(); }); }));
}

int fibonacci(ThreadPool& pool, int n) {
  if (n < 2) return n;
  std::array<int, 2> parts{};
  TaskGroup group(pool);
  group.spawn([&] { parts[0] = fibonacci(pool, n - 1); });
  group.spawn([&] { parts[1] = fibonacci(pool, n - 2); });
  group.wait();
  return parts[0] + parts[1];
}

TEST_F(Group, NestsOnAnyNumberOfThreads) {
  ThreadPool four({.core_threads = 4, .queue_capacity = 2});
  EXPECT_EQ(fibonacci(pool, 15), 610);
  EXPECT_EQ(fibonacci(four, 15), 610);
}

TEST_F(Group, EndsWithItsLastMemberHoweverManyThereAreAndWhoeverSpawnsThem) {
  for (int size = 1; size < 45; ++size) {
    std::atomic<int> runs = 0;
    Gate waited_for;
    TaskGroup group(pool);
    group.spawn([&] {
      waited_for.pass();
      for (int i = 0; i < size; ++i) group.spawn([&] { ++runs; });
    });
    for (int i = 1; i < size; ++i) group.spawn([&] { ++runs; });
    Future<void> joined = group.join();
    waited_for.open();
    joined.get();
    EXPECT_EQ(runs, 2 * size - 1);
  }
}

}  // namespace
}  // namespace crewpool::test
