// then, recover, with_timeout and promises.

#include <atomic>
#include <future>
#include <optional>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

using Then = Composition;
using Recover = Composition;
using LongChain = Composition;
using WithTimeout = Composition;
using Promises = Composition;

constexpr auto plus_one = [](int value) { return value + 1; };

template <class F>
concept ContinuesAnInt =
    requires(Future<int> future, ThreadPool& pool, F next) { std::move(future).then(pool, next); };
static_assert(ContinuesAnInt<int (*)(int)> && ContinuesAnInt<void (*)(int, std::stop_token)>);
static_assert(!ContinuesAnInt<void (*)()> && !ContinuesAnInt<void (*)(std::string)>);

TEST_F(Then, PassesOnVoidMoveOnlyAndReferenceResults) {
  int target = 0;
  Future<int&> end =
      pool.submit([] {})
          .then(pool, [] { return std::make_unique<int>(7); })
          .then(pool, [&](std::unique_ptr<int> box) -> int& { return target = *box; })
          .then(pool, [](int& same) -> int& { return same; });
  EXPECT_EQ(&end.get(), &target);
  EXPECT_EQ(target, 7);
}

TEST_F(Then, FlattensAFutureThatItsBodyReturns) {
  Scheduler scheduler(pool, {.clock = &clock});
  Future<std::unique_ptr<int>> end = ready_future(3).then(pool, [&](int value) {
    return scheduler.schedule(1s, [value] { return std::make_unique<int>(value); });
  });
  pool.wait_idle();
  EXPECT_FALSE(end.done());
  clock.advance(1s);
  EXPECT_EQ(*end.get(), 3);
  EXPECT_EQ(fate_of(ready_future().then(pool, [] { return failed_future<void>("inner"); })),
            "inner");
  EXPECT_THROW(ready_future().then(pool, [] { return Future<int>(); }).get(), std::future_error);
}

TEST_F(Then, PassesErrorsAndCancellationDownWithoutRunning) {
  EXPECT_EQ(
      fate_of(pool.submit(thrower("boom")).then(pool, log.adder("a")).then(pool, log.adder("b"))),
      "boom");
  EXPECT_EQ(fate_of(cancelled_future().then(pool, log.adder("c"))), "cancelled");
  EXPECT_EQ(log.text(), "");
}

TEST_F(Then, AnUnreadErrorIsReportedOnceHoweverFarItTravelled) {
  pool.submit(thrower("boom")).then(pool, log.adder("a")).then(pool, log.adder("b"));
  EXPECT_EQ(reported(), "boom");
}

TEST_F(Then, CancellingTheEndStopsTheStepInProgressAndFreesTheRest) {
  auto end =
      pool.submit(slow_to_stop()).then(pool, [capture = on_destruction(log.adder("freed"))](int) {
      });
  started.pass();
  Background canceller([&] { log.add(end.cancel_and_wait() ? "cancelled" : "late"); });
  gate.await_arrivals();
  gate.open();
  canceller.join();
  EXPECT_EQ(log.text(), "freed stopped cancelled");
}

TEST_F(Then, CancelAndWaitOutlastsAStepThatAnEarlierCancelFoundRunning) {
  auto end = when_all(pool.submit(slow_to_stop()).then(pool, [](int) {}));
  started.pass();
  EXPECT_TRUE(end.cancel());
  gate.await_arrivals();
  Background waiter([&] { log.add(end.cancel_and_wait() ? "cancelled" : "late"); });
  gate.open();
  waiter.join();
  EXPECT_EQ(log.text(), "stopped late");
}

TEST_F(Then, AStopCallbackMayCancelAndWaitForTheFutureThatIsBeingCancelled) {
  Promise<int> start;
  auto end = start.get_future().then(pool, [](int) {});
  const std::stop_callback again(start.stop_token(),
                                 [&] { log.add(end.cancel_and_wait() ? "won" : "late"); });
  EXPECT_TRUE(end.cancel());
  EXPECT_EQ(log.text(), "late");
}

TEST_F(Then, CancellingReachesTheFutureThatAStepReturned) {
  Promise<int> inner;
  auto end = ready_future().then(pool, [&] { return inner.get_future(); });
  pool.wait_idle();
  EXPECT_TRUE(end.cancel());
  EXPECT_TRUE(inner.stop_token().stop_requested());
}

TEST_F(Then, CancelAndWaitCoversAFutureReturnedAfterTheCancellation) {
  ThreadPool other(options(1));
  auto end = ready_future().then(pool, [&](const std::stop_token& token) {
    auto inner = other.submit(slow_to_stop());
    await_stop(token);
    return inner;
  });
  started.pass();
  const Background canceller([&] { log.add(end.cancel_and_wait() ? "cancelled" : "late"); });
  gate.await_arrivals();
  pool.wait_idle();
  const Background second_look([&] { log.add(end.cancel_and_wait() ? "again" : "cancelled"); });
  gate.open();
  EXPECT_EQ(log.await(3), (Strings{"stopped", "cancelled", "cancelled"}));
}

TEST_F(Then, CapturesAreGoneBeforeTheResultIsReported) {
  ready_future().then(pool, [capture = on_destruction(log.adder("freed"))] {}).get();
  EXPECT_EQ(log.text(), "freed");
}

TEST_F(Then, AValueThatThrowsWhenMovedFailsTheStep) {
  struct Brittle {
    Brittle() = default;
    // NOLINTNEXTLINE(performance-noexcept-move-constructor): that is the test
    Brittle(Brittle&&) { throw std::runtime_error("moved"); }
  };
  const auto make = [&] { return pool.submit([] { return Brittle(); }); };
  EXPECT_EQ(fate_of(make().then(pool, [](const Brittle&) {})), "value");
  // NOLINTNEXTLINE(performance-unnecessary-value-param): that is the test
  EXPECT_EQ(fate_of(make().then(pool, [](Brittle) {})), "moved");
  EXPECT_EQ(fate_of(ready_future().then(pool, make)), "moved");
}

TEST_F(Then, AFullPoolTakesItWhateverThePolicy) {
  for (const WhenFull policy : {WhenFull::block, WhenFull::reject, WhenFull::caller_runs,
                                WhenFull::discard, WhenFull::discard_oldest}) {
    Gate busy;
    ThreadPool full({.core_threads = 1, .queue_capacity = 0, .when_full = policy});
    occupy(full, busy);
    auto end = ready_future(1).then(full, plus_one);
    if (policy == WhenFull::discard_oldest) full.execute([] {});
    EXPECT_FALSE(end.done());
    busy.open();
    EXPECT_EQ(end.get(), 2);
  }
}

TEST_F(Then, TwoFullPoolsFeedEachOther) {
  ThreadPool left({.core_threads = 1, .queue_capacity = 1});
  ThreadPool right({.core_threads = 1, .queue_capacity = 1});
  std::vector<Future<int>> ends(50);
  for (Future<int>& end : ends) {
    end = ready_future(0);
    for (int i = 0; i < 20; ++i) end = std::move(end).then(i % 2 == 0 ? left : right, plus_one);
  }
  EXPECT_EQ(when_all(std::move(ends)).get(), std::vector<int>(50, 20));
}

TEST_F(Then, WaitsInAPausedPoolAndIsCancelledWhenThatStops) {
  pool.pause();
  auto end = ready_future(1).then(pool, plus_one).then(pool, plus_one);
  EXPECT_FALSE(end.done());
  EXPECT_EQ(pool.shutdown_now().size(), 1U);
  EXPECT_EQ(fate_of(std::move(end)), "cancelled");
}

TEST_F(Then, APoolThatIsShutDownOrGoneRejectsIt) {
  Promise<int> promise;
  std::optional<ThreadPool> gone(1);
  auto end = promise.get_future().then(*gone, plus_one);
  gone.reset();
  promise.set_value(1);
  EXPECT_EQ(fate_of(std::move(end)), "rejected");
  pool.shutdown();
  EXPECT_EQ(fate_of(ready_future(1).then(pool, plus_one)), "rejected");
}

TEST_F(Then, AClosingPoolAcceptsThoseOfItsRunningTasks) {
  auto end = pool.submit(gate.blocker()).then(pool, log.adder("a")).then(pool, log.adder("b"));
  Background closer([&] { pool.close(); });
  ASSERT_TRUE(eventually([&] { return pool.state() == RunState::shutdown; }));
  gate.open();
  closer.join();
  EXPECT_EQ(log.text(), "a b");
}

TEST_F(Then, TakesItsContextAndDecoratorFromWhoeverAttachesIt) {
  ThreadPool decorated(decorated_options());
  Promise<void> promise;
  const auto look = [&] { log.add(user_name()); };
  Future<void> end = promise.get_future();
  {
    const auto scope = user.set("ann");
    end = std::move(end).then(decorated, look);
  }
  end = std::move(end).then(decorated, look);
  const auto scope = user.set("settler");
  promise.set_value();
  end.get();
  EXPECT_EQ(log.text(), "wrap:ann wrap:nobody run:ann ann run:nobody nobody");
}

TEST_F(Then, ADecoratorThatThrowsLeavesTheFutureWithItsCaller) {
  ThreadPool hostile({.decorator = [](Task) -> Task { throw std::runtime_error("no"); }});
  Future<int> input = ready_future(1);
  EXPECT_THROW(std::move(input).then(hostile, plus_one), std::runtime_error);
  EXPECT_EQ(input.get(), 1);  // NOLINT(bugprone-use-after-move): that is the test
}

TEST_F(Then, AWaitingWorkerRunsTheChainItself) {
  Promise<int> promise;
  const auto flattened = [&](int value) { return pool.submit([value] { return value * 10; }); };
  const auto wait = [&] {
    return promise.get_future().then(pool, flattened).then(pool, plus_one).get();
  };
  EXPECT_EQ(wake_worker(wait, [&] { promise.set_value(4); }), 41);
}

TEST_F(Recover, ReplacesAnErrorWithAValueOrAFuture) {
  const auto length = [](const std::exception_ptr& thrown) {
    return static_cast<int>(message_of(thrown).size());
  };
  EXPECT_EQ(failed_future("boom").recover(pool, length).get(), 4);
  const auto retry = [&](const std::exception_ptr&) { return pool.submit(log.adder("again")); };
  pool.submit(thrower("boom")).recover(pool, retry).get();
  EXPECT_EQ(log.text(), "again");
  EXPECT_EQ(reported(), "");
}

TEST_F(Recover, PassesOnValuesAndCancellation) {
  const auto empty = [](const std::exception_ptr&) { return std::unique_ptr<int>(); };
  EXPECT_NE(ready_future(std::make_unique<int>()).recover(pool, empty).get(), nullptr);
  EXPECT_EQ(fate_of(cancelled_future<std::unique_ptr<int>>().recover(pool, empty)), "cancelled");
}

Future<int> long_chain(ThreadPool& pool, Promise<int>& start) {
  Future<int> end = start.get_future();
  for (int i = 0; i < very_many; ++i) end = std::move(end).then(pool, plus_one);
  return end;
}

TEST_F(LongChain, SucceedsUnderAWaitingWorker) {
  Promise<int> start;
  Future<int> end = long_chain(pool, start);
  auto result = pool.submit([&] { return start.set_value(0) ? end.get() : -1; });
  EXPECT_EQ(result.get(), very_many);
}

TEST_F(LongChain, Fails) {
  Promise<int> start;
  Future<int> end = long_chain(pool, start);
  start.set_exception(error("boom"));
  EXPECT_EQ(fate_of(std::move(end)), "boom");
}

TEST_F(LongChain, IsCancelledFromItsEnd) {
  Promise<int> start;
  EXPECT_TRUE(long_chain(pool, start).cancel());
  EXPECT_FALSE(start.set_value(0));
}

TEST_F(LongChain, IsDroppedAtBothEnds) {
  {
    Promise<int> start;
    long_chain(pool, start).then(pool, [capture = on_destruction(log.adder("freed"))](int) {});
  }
  EXPECT_EQ(log.text(), "freed");
  EXPECT_EQ(reported(), "crewpool: a Promise was destroyed unset");
}

Future<int> count_down(ThreadPool& pool, int left) {
  if (left == 0) return ready_future(42);
  return ready_future().then(pool, [&pool, left] { return count_down(pool, left - 1); });
}

TEST_F(LongChain, FlattensRecursively) { EXPECT_EQ(count_down(pool, very_many).get(), 42); }

TEST_F(WithTimeout, FailsAtTheLimitAndCancelsItsInput) {
  Scheduler scheduler(pool, {.clock = &clock});
  Promise<void> slow;
  auto limited = slow.get_future().with_timeout(scheduler, 5s);
  clock.advance(5s - 1ns);
  EXPECT_FALSE(limited.done());
  clock.advance(1ns);
  EXPECT_TRUE(slow.stop_token().stop_requested());
  EXPECT_EQ(fate_of(std::move(limited)), "timed out");
}

TEST_F(WithTimeout, PassesOnAResultInTimeAndFreesItsTimer) {
  Scheduler scheduler(pool, {.clock = &clock});
  Promise<std::unique_ptr<int>> good;
  Promise<int&> bad;
  auto value = good.get_future().with_timeout(scheduler, 5s);
  auto failure = bad.get_future().with_timeout(scheduler, 5s);
  good.set_value(std::make_unique<int>(7));
  bad.set_exception(error("boom"));
  EXPECT_EQ(scheduler.stats().pending, 0U);
  EXPECT_EQ(*value.get(), 7);
  EXPECT_EQ(fate_of(std::move(failure)), "boom");
}

TEST_F(WithTimeout, CancellingItCancelsTheInputAndTheTimer) {
  Scheduler scheduler(pool, {.clock = &clock});
  Promise<int> slow;
  EXPECT_TRUE(slow.get_future().with_timeout(scheduler, 5s).cancel());
  EXPECT_TRUE(slow.stop_token().stop_requested());
  EXPECT_EQ(scheduler.stats().pending, 0U);
}

TEST_F(WithTimeout, AWaitingWorkerRunsTheTimerItself) {
  Scheduler scheduler(pool);
  Promise<int> never;
  auto fate = pool.submit([&] { return fate_of(never.get_future().with_timeout(scheduler, 1ms)); });
  EXPECT_EQ(fate.get(), "timed out");
}

TEST_F(WithTimeout, LeavesTheInputAloneWhenTheSchedulerShutsDown) {
  Scheduler scheduler(pool);  // under a ManualClock, its end would fail the timeout at once
  Promise<int> slow;
  auto limited = slow.get_future().with_timeout(scheduler, 1h);
  scheduler.shutdown();
  ASSERT_TRUE(scheduler.await_termination(Duration::never()));
  slow.set_value(7);
  EXPECT_EQ(limited.get(), 7);
  Promise<int> late;
  EXPECT_THROW(late.get_future().with_timeout(scheduler, 5s), Rejected);
}

TEST_F(Promises, TheFirstOfManySettersWins) {
  Promise<int> promise;
  std::atomic<int> winners = 0;
  ThreadPool setters(4);
  for (int i = 1; i <= 4; ++i) setters.execute([&, i] { winners += promise.set_value(i) ? i : 0; });
  setters.close();
  EXPECT_EQ(promise.get_future().get(), winners);
}

TEST_F(Promises, MisuseThrows) {
  Promise<int> promise;
  Future<int> future = promise.get_future();
  EXPECT_THROW(promise.get_future(), std::future_error);
  EXPECT_THROW(promise.set_exception(nullptr), std::invalid_argument);
  promise = Promise<int>();
  EXPECT_THROW(future.get(), Cancelled);
  EXPECT_THROW(Future<int>().then(pool, plus_one), std::future_error);
}

TEST_F(Then, ATaskPastItsQueueDeadlineIsNotRunAndTheChainSaysSo) {
  occupy(pool, gate);
  auto end = pool.submit(log.adder("late"), {.queue_deadline = 1us}).then(pool, log.adder("next"));
  let_pass(1us);
  gate.open();
  EXPECT_THROW(end.get(), Expired);
  EXPECT_EQ(log.text(), "");
}

TEST_F(Then, OnAnIdlePoolAChainStaysOnItsWorkerAndEachStepCounts) {
  ThreadPool wide(options(2));
  wide.prestart();
  Future<std::size_t> worker = wide.submit([&] { return gate.pass(), *wide.worker_index(); });
  for (int step = 0; step < 100; ++step) {
    worker = std::move(worker).then(wide, [&](std::size_t before) {
      EXPECT_EQ(wide.worker_index(), before);
      return before;
    });
  }
  gate.open();
  worker.get();
  EXPECT_EQ(wide.stats().completed, 101U);
}

TEST_F(Then, AStepOvertakesNoQueuedTaskAndDoesNotStartInAPause) {
  auto end = pool.submit(gate.blocker())
                 .then(pool, [&] { log.add("first"), pool.pause([&] { started.open(); }); })
                 .then(pool, log.adder("second"));
  pool.execute(log.adder("queued"));
  gate.open();
  started.pass();
  EXPECT_EQ(log.text(), "queued first");
  pool.resume();
  end.get();
}

TEST_F(Then, AStepDoesNotWaitForTheEndOfAContextThatItLacks) {
  ThreadPool wide(options(2));
  ContextLocal<std::shared_ptr<void>> slow_to_end;
  Future<void> first;
  {
    const auto scope = slow_to_end.set({nullptr, [&](void*) { started.pass(); }});
    first = wide.submit(gate.blocker());
  }
  const Future<void> next = std::move(first).then(wide, [&] { started.open(); });
  gate.open();
  EXPECT_TRUE(next.wait_for(patience));
}

}  // namespace
}  // namespace crewpool::test
