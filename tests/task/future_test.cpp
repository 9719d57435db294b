// Futures: results, cancellation, unread errors, and workers that wait.

#include <future>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;

static_assert(!std::is_copy_constructible_v<Future<int>> &&
              std::is_nothrow_move_constructible_v<Future<int>> &&
              std::is_nothrow_move_assignable_v<Future<int>>);

int answer() { return 42; }

class Futures : public testing::Test {
 public:
  Log log;
  Log errors;
  Gate gate;
  ThreadPool pool{{.core_threads = 1, .on_error = errors.error_handler()}};
};

TEST_F(Futures, CarryValuesVoidMoveOnlyValuesAndReferences) {
  EXPECT_EQ(pool.submit(answer).get(), 42);
  pool.submit(log.adder("ran")).get();
  EXPECT_EQ(log.text(), "ran");
  EXPECT_EQ(*pool.submit([p = std::make_unique<int>(7)]() mutable { return std::move(p); }).get(),
            7);
  int target = 0;
  const auto reference = [&]() -> int& { return target; };
  EXPECT_EQ(&pool.submit(reference).get(), &target);
  EXPECT_EQ(&pool.submit(reference).share().get(), &target);
}

TEST_F(Futures, GiveTheirResultOnce) {
  Future<int> future = pool.submit(answer);
  EXPECT_TRUE(future.valid());
  EXPECT_EQ(future.get(), 42);
  EXPECT_FALSE(future.valid());
  EXPECT_TRUE(future.done());
  EXPECT_TRUE(throws<std::future_error>([&] { future.get(); }));
  EXPECT_TRUE(throws<std::future_error>([&] { future.share(); }));
}

TEST_F(Futures, CanBeAskedWhileAnotherThreadGets) {
  Future<int> future = pool.submit(answer);
  const std::jthread reader([&] { future.get(); });
  EXPECT_TRUE(eventually([&] { return !future.valid() && future.done(); }));
}

TEST_F(Futures, WithoutAStateThrow) {
  Future<int> future;
  EXPECT_FALSE(future.valid());
  EXPECT_TRUE(throws<std::future_error>([&] { future.get(); }));
  EXPECT_TRUE(throws<std::future_error>([&] { future.wait(); }));
  EXPECT_TRUE(throws<std::future_error>([&] { future.cancel_and_wait(); }));
  EXPECT_TRUE(throws<std::future_error>([] { SharedFuture<int>().get(); }));
}

TEST_F(Futures, RethrowToTheirReaderAndToNobodyElse) {
  Future<void> future = pool.submit(thrower("boom"));
  EXPECT_TRUE(throws<std::runtime_error>([&] { future.get(); }, "boom"));
  EXPECT_FALSE(future.cancelled());
  future = {};
  pool.close();
  EXPECT_EQ(errors.text(), "");
  EXPECT_EQ(pool.stats().failed, 1U);
  EXPECT_EQ(pool.stats().completed, 1U);
}

TEST_F(Futures, TimedWaitsNeitherCancelNorReturnEarly) {
  Future<void> future = pool.submit(gate.blocker());
  EXPECT_FALSE(future.wait_for(0s));
  EXPECT_FALSE(future.wait_for(std::chrono::hours::min()));
  const auto start = std::chrono::steady_clock::now();
  EXPECT_FALSE(future.wait_for(5ms));
  EXPECT_TRUE(std::chrono::steady_clock::now() - start >= 5ms);
  EXPECT_FALSE(future.done());
  const Background waiter([&] { EXPECT_TRUE(future.wait_for(std::chrono::hours::max())); });
  gate.open();
  future.wait();
  EXPECT_TRUE(future.wait_for(-1s));
  EXPECT_FALSE(future.cancelled());
}

TEST_F(Futures, OnceSharedServeManyReadersManyTimes) {
  occupy(pool, gate);
  Future<int> future = pool.submit(answer);
  const SharedFuture<int> shared = future.share();
  EXPECT_FALSE(future.valid());
  const auto read_twice = [shared] { EXPECT_EQ(shared.get() + shared.get(), 84); };
  const Background first(read_twice);
  const Background second(read_twice);
  EXPECT_FALSE(shared.done());
  gate.open();
  read_twice();
}

TEST_F(Futures, OnceSharedRethrowEveryTimeAndShareACancellation) {
  {
    const SharedFuture<void> failed = pool.submit(thrower("boom")).share();
    pool.wait_idle();
    EXPECT_TRUE(throws<std::runtime_error>([&] { failed.get(); }, "boom"));
    EXPECT_TRUE(throws<std::runtime_error>([&] { failed.get(); }, "boom"));
  }
  EXPECT_EQ(errors.text(), "");
  pool.pause();
  const SharedFuture<int> original = pool.submit(answer).share();
  EXPECT_TRUE(SharedFuture<int>(original).cancel());
  EXPECT_TRUE(throws<Cancelled>([&] { original.get(); }));
}

TEST_F(Futures, CanBeDroppedWithoutBlockingOrCancelling) {
  occupy(pool, gate);
  pool.submit(log.adder("ran"));
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "ran");
}

TEST_F(Futures, ReportAnUnreadErrorOnceWhetherDroppedBeforeOrAfterIt) {
  pool.pause();
  pool.submit(thrower("early"));
  Future<void> late = pool.submit(thrower("late"));
  SharedFuture<void> shared = pool.submit(thrower("shared")).share();
  SharedFuture<void> copy = shared;
  pool.resume();
  pool.wait_idle();
  late.wait();
  shared = {};
  EXPECT_EQ(errors.text(), "early");
  late = {};
  copy = {};
  EXPECT_EQ(errors.text(), "early late shared");
}

TEST_F(Futures, OutliveTheirPoolAndStillReportToIt) {
  Future<int> value;
  Future<void> failure;
  {
    ThreadPool brief({.core_threads = 1, .on_error = log.error_handler()});
    value = brief.submit(answer);
    failure = brief.submit(thrower("boom"));
  }
  EXPECT_FALSE(value.cancel());
  EXPECT_EQ(value.get(), 42);
  EXPECT_EQ(log.text(), "");
  failure = {};
  EXPECT_EQ(log.text(), "boom");
}

TEST_F(Futures, SettleOnlyOnceTheCapturesAreGone) {
  const Future<void> future = pool.submit([capture = on_destruction(gate.blocker())] {});
  gate.await_arrivals();
  EXPECT_FALSE(future.done());
  gate.open();
  EXPECT_TRUE(future.wait_for(patience));
}

TEST_F(Futures, CancellingAQueuedTaskFreesItAtOnceAndWakesItsWaiters) {
  occupy(pool, gate);
  Future<void> future =
      pool.submit([this, capture = on_destruction(log.adder("freed"))] { log.add("ran"); });
  Background waiter([&] { future.wait(); });
  EXPECT_TRUE(future.cancel());
  EXPECT_EQ(log.text(), "freed");
  EXPECT_EQ(pool.stats().queued, 0U);
  waiter.join();
  EXPECT_FALSE(future.cancel());
  EXPECT_TRUE(future.cancelled());
  EXPECT_TRUE(throws<Cancelled>([&] { future.get(); }));
  gate.open();
  pool.close();
  EXPECT_EQ(log.text(), "freed");
  EXPECT_EQ(pool.stats().cancelled, 1U);
  EXPECT_EQ(pool.stats().completed, 1U);
}

TEST_F(Futures, CancellingMidRunSettlesAtOnceAndDiscardsTheResult) {
  auto future = pool.submit([this] {
    gate.pass();
    return on_destruction(log.adder("discarded"));
  });
  gate.await_arrivals();
  EXPECT_TRUE(future.cancel());
  EXPECT_TRUE(throws<Cancelled>([&] { future.get(); }));
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "discarded");
  EXPECT_EQ(pool.stats().cancelled, 0U);
}

TEST_F(Futures, CancellingStopsThatRunAndNotTheWorkersNextTask) {
  const auto next = [this](const std::stop_token& token) {
    log.add(token.stop_requested() ? "stopped" : "fresh");
  };
  Future<void> future = pool.submit([this](const std::stop_token& token) {
    log.add("started");
    await_stop(token);
  });
  pool.execute(next);
  pool.submit(next);
  log.await(1);
  EXPECT_TRUE(future.cancel());
  pool.wait_idle();
  EXPECT_EQ(log.text(), "started fresh fresh");
}

TEST_F(Futures, CancellingAfterTheEndChangesNothing) {
  Future<int> future = pool.submit(answer);
  future.wait();
  EXPECT_FALSE(future.cancel());
  EXPECT_FALSE(future.cancel_and_wait());
  EXPECT_EQ(future.get(), 42);
}

TEST_F(Futures, CancelAndWaitOutlastsTheBodyAndItsCaptures) {
  Future<void> future = pool.submit([this, capture = on_destruction(log.adder("freed"))] {
    gate.pass();
    log.add("returned");
  });
  gate.await_arrivals();
  Background canceller([&] {
    EXPECT_TRUE(future.cancel_and_wait());
    log.add("waited");
  });
  future.wait();
  gate.open();
  canceller.join();
  EXPECT_EQ(log.text(), "returned freed waited");
}

TEST_F(Futures, CancelAndWaitDoesNotWaitForAQueuedTaskOrForItself) {
  Future<void> self;
  pool.pause();
  EXPECT_TRUE(pool.submit(answer).cancel_and_wait());
  self = pool.submit([&] { EXPECT_TRUE(self.cancel_and_wait()); });
  pool.close();
  EXPECT_TRUE(self.cancelled());
}

TEST_F(Futures, MayBeOwnedByTheirTasksCapturesWhichCancelAndWaitAtTheirEnd) {
  const auto submit_owner = [this](const char* name) {
    auto* future = new Future<void>;
    *future = pool.submit([owner = on_destruction([this, future, name] {
                             std::unique_ptr<Future<void>>(future)->cancel_and_wait();
                             log.add(name);
                           })] {});
    return future;
  };
  pool.pause();
  EXPECT_TRUE(submit_owner("cancelled")->cancel_and_wait());
  submit_owner("ran");
  pool.resume();
  pool.wait_idle();
  pool.pause();
  submit_owner("dropped");
  pool.shutdown_now();
  EXPECT_EQ(log.text(), "cancelled ran dropped");
}

TEST_F(Futures, ABodyThatThrowsCancelledIsCancelledAndNoError) {
  const auto give_up = [] { throw Cancelled("gave up"); };
  pool.execute(give_up);
  pool.submit(give_up);
  const Future<void> future = pool.submit(give_up);
  pool.wait_idle();
  EXPECT_TRUE(future.cancelled());
  EXPECT_EQ(errors.text(), "");
  EXPECT_EQ(pool.stats().failed, 0U);
}

TEST_F(Futures, SettleOnceWhenCancellersRaceTheWorker) {
  constexpr int rounds = 2000;
  Future<int> future;
  std::atomic<int> wins{0};
  std::atomic<int> runs{0};
  Meeting step(2);
  const auto race = [&] {
    step.attend();
    wins += future.cancel_and_wait() ? 1 : 0;
    step.attend();
  };
  const std::jthread rival([&] {
    for (int round = 0; round < rounds; ++round) race();
  });
  for (int round = 0; round < rounds; ++round) {
    future = pool.submit([&] { return ++runs; });
    race();
    EXPECT_EQ(wins.exchange(0), future.cancelled() ? 1 : 0);
    EXPECT_TRUE(future.cancelled() || future.get() == runs);
  }
  pool.wait_idle();
  EXPECT_EQ(pool.stats().completed + pool.stats().cancelled, std::uint64_t{rounds});
}

TEST_F(Futures, AWaitingWorkerRunsThatQueuedTaskAndNoOther) {
  pool.execute([this] {
    pool.execute(log.adder("older"));
    Future<void> awaited = pool.submit(log.adder("awaited"));
    const SharedFuture<void> shared = pool.submit(log.adder("shared")).share();
    shared.wait();
    awaited.get();
    log.add("parent");
  });
  pool.wait_idle();
  EXPECT_EQ(log.text(), "shared awaited parent older");
  EXPECT_EQ(pool.stats().completed, 4U);
  EXPECT_EQ(pool.stats().cancelled, 0U);
}

TEST_F(Futures, AWorkerRunsNothingInATimedWaitOrForAnotherPool) {
  ThreadPool other(1);
  other.pause();
  pool.execute([&] {
    EXPECT_FALSE(pool.submit(answer).wait_for(1ms));
    Future<std::thread::id> foreign = other.submit([] { return std::this_thread::get_id(); });
    log.add("waiting");
    EXPECT_NE(foreign.get(), std::this_thread::get_id());
  });
  log.await(1);
  other.resume();
  pool.wait_idle();
}

int fibonacci(ThreadPool& pool, int n) {
  if (n < 2) return n;
  Future<int> first = pool.submit([&pool, n] { return fibonacci(pool, n - 1); });
  const int second = fibonacci(pool, n - 2);
  return first.get() + second;
}

TEST_F(Futures, RecursiveWaitsFinishOnASmallPoolWithATinyQueue) {
  for (const std::size_t threads : {1U, 3U}) {
    ThreadPool small({.core_threads = threads, .queue_capacity = 1});
    EXPECT_EQ(small.submit([&] { return fibonacci(small, 18); }).get(), 2584);
  }
}

}  // namespace
}  // namespace crewpool::test
