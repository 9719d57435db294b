#include <array>
#include <coroutine>
#include <cstdint>
#include <thread>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

// The coroutines are members, so that they can use the fixture after they suspend.
class Coroutines : public Composition {
 protected:
  // Logs when its frame's locals are destroyed.
  template <class Awaitable>
  Future<void> guarded(Awaitable awaitable) {
    const auto local = on_destruction(log.adder("unwound"));
    co_await awaitable;
    log.add("resumed");
  }

  Future<int> count_refusals(int tries) {
    int refusals = 0;
    for (int i = 0; i < tries; ++i) {
      try {
        co_await resume_on(pool);
      } catch (const Cancelled&) {
        ++refusals;
      }
    }
    co_return refusals;
  }

  Future<void> travel(ThreadPool& other, Scheduler& scheduler, Future<void> signal) {
    log.add(user_name());
    const auto scope = user.set("own");
    co_await signal;
    log.add(user_name());
    co_await resume_on(other);
    log.add(user_name());
    co_await sleep_for(scheduler, 1s);
    log.add(user_name());
  }
};

template <class T>
Future<T> relay(Future<T> input) {
  co_return co_await input;
}

Future<std::thread::id> thread_after(ThreadPool& pool, Future<void> signal) {
  co_await resume_on(pool);
  co_await signal;
  co_return std::this_thread::get_id();
}

// Another library's awaitable, which hands the frame to the test.
struct Capture : std::suspend_always {
  void await_suspend(std::coroutine_handle<> suspended) const noexcept { *frame = suspended; }
  std::coroutine_handle<>* frame;
};

TEST_F(Coroutines, ReturnVoidMoveOnlyAndReferenceResultsAndErrors) {
  int target = 0;
  pool.pause();
  auto nothing = relay(pool.submit([] {}));
  auto box = relay(pool.submit([] { return std::make_unique<int>(7); }));
  auto reference = relay(pool.submit([&]() -> int& { return target; }));
  auto failure = relay(pool.submit(thrower("boom")));
  pool.resume();
  EXPECT_EQ(fate_of(std::move(nothing)), "value");
  EXPECT_EQ(*box.get(), 7);
  EXPECT_EQ(&reference.get(), &target);
  EXPECT_EQ(fate_of(std::move(failure)), "boom");
}

TEST_F(Coroutines, StartAtOnceAndEndTheirFrameBeforeTheySettle) {
  EXPECT_TRUE(guarded(ready_future()).done());
  guarded(resume_on(pool)).get();
  EXPECT_EQ(log.text(), "resumed unwound resumed unwound");
}

TEST_F(Coroutines, AnUnreadErrorIsReportedOnce) {
  relay(relay(pool.submit(gate.blocker()).then(pool, thrower("boom"))));
  gate.open();
  EXPECT_EQ(reported(), "boom");
}

TEST_F(Coroutines, HopOntoAFullPoolAndComeBackToItAfterAnAwait) {
  ThreadPool full({.core_threads = 1, .queue_capacity = 0, .when_full = WhenFull::discard_oldest});
  const std::thread::id worker = full.submit([] { return std::this_thread::get_id(); }).get();
  full.wait_idle();
  occupy(full, gate);
  Promise<void> signal;
  auto where = thread_after(full, signal.get_future());
  full.execute([] {});
  gate.open();
  full.wait_idle();
  signal.set_value();
  EXPECT_EQ(where.get(), worker);
}

TEST_F(Coroutines, SleepWithoutHoldingAThread) {
  Scheduler scheduler(pool, {.clock = &clock});
  auto sleeper = guarded(sleep_for(scheduler, 5s));
  EXPECT_TRUE(pool.submit([] {}).wait_for(patience));
  clock.advance(5s - 1ns);
  EXPECT_FALSE(sleeper.done());
  clock.advance(1ns);
  EXPECT_TRUE(sleeper.done());
  EXPECT_EQ(fate_of(guarded(sleep_until(scheduler, scheduler.now() - 1s))), "value");
}

TEST_F(Coroutines, ASchedulersShutdownResumesSleepersWithCancelled) {
  Scheduler scheduler(pool, {.clock = &clock});
  auto sleeper = guarded(sleep_for(scheduler, 5s));
  scheduler.shutdown();
  EXPECT_EQ(fate_of(std::move(sleeper)), "cancelled");
  EXPECT_EQ(fate_of(guarded(sleep_for(scheduler, 5s))), "cancelled");
  EXPECT_EQ(log.text(), "unwound unwound");
}

TEST_F(Coroutines, APoolThatCanStartNoThreadRefusesThemRatherThanCancels) {
  ThreadPool threadless({.thread_factory = [](const auto&) { return std::thread(); }});
  EXPECT_TRUE(
      throws<Rejected>([&] { guarded(resume_on(threadless)).get(); }, "not start a thread"));
  EXPECT_EQ(log.text(), "unwound");
}

TEST_F(Coroutines, APoolsShutdownResumesThemWithCancelled) {
  Promise<void> signal;
  auto awaiting = thread_after(pool, signal.get_future());
  pool.wait_idle();
  pool.pause();
  auto queued = guarded(resume_on(pool));
  pool.shutdown_now();
  signal.set_value();
  EXPECT_EQ(fate_of(std::move(awaiting)), "cancelled");
  EXPECT_EQ(fate_of(std::move(queued)), "cancelled");
  EXPECT_EQ(log.text(), "unwound");
  EXPECT_EQ(count_refusals(1).get(), 1);
  EXPECT_EQ(fate_of(count_refusals(2)), "cancelled");
}

TEST_F(Coroutines, ACancelledOneUnwindsOnlyAfterTheBodyItAwaitedHasReturned) {
  auto outer = guarded(relay(pool.submit(slow_to_stop())));
  started.pass();
  EXPECT_TRUE(outer.cancel());
  EXPECT_EQ(log.text(), "");
  gate.open();
  outer.cancel_and_wait();
  EXPECT_EQ(log.text(), "stopped unwound");
}

TEST_F(Coroutines, CancellingASleeperFreesItsTimer) {
  Scheduler scheduler(pool, {.clock = &clock});
  EXPECT_TRUE(guarded(sleep_for(scheduler, 5s)).cancel_and_wait());
  EXPECT_EQ(log.text(), "unwound");
  EXPECT_EQ(scheduler.stats().pending, 0U);
}

TEST_F(Coroutines, CarryTheirContextEverywhereAndLeaveItNowhere) {
  Scheduler scheduler(pool, {.clock = &clock});
  ThreadPool other(1);
  Promise<void> signal;
  const auto scope = user.set("caller");
  auto trip = travel(other, scheduler, signal.get_future());
  EXPECT_EQ(user_name(), "caller");
  signal.set_value();
  EXPECT_EQ(user_name(), "caller");
  other.wait_idle();
  clock.advance(1s);
  trip.get();
  EXPECT_EQ(log.text(), "caller own own own");
}

TEST_F(Coroutines, KeepTheirContextThroughoutAnExpression) {
  const auto note = [&] {
    log.add(user_name());
    return 0;
  };
  const auto sum = [&](Future<int> first, Future<int> second) -> Future<int> {
    const auto scope = user.set("own");
    const int total = note() + co_await first + note() + co_await second;
    co_return total + note();
  };
  Promise<int> one;
  Promise<int> two;
  auto total = sum(one.get_future(), two.get_future());
  const auto scope = user.set("setter");
  one.set_value(1);
  EXPECT_EQ(user_name(), "setter");
  two.set_value(2);
  EXPECT_EQ(user_name(), "setter");
  EXPECT_EQ(total.get(), 3);
  EXPECT_EQ(log.text(), "own own own");
}

TEST_F(Coroutines, KeepTheirContextAcrossTwoForeignAwaitersInOneExpression) {
  struct Counted : Capture {
    static int await_resume() noexcept { return 1; }
  };
  std::coroutine_handle<> handle;
  const auto twice = [&]() -> Future<int> {
    const auto scope = user.set("own");
    Counted awaiter{{{}, &handle}};
    const int total = co_await awaiter + co_await awaiter;
    log.add(user_name());
    co_return total;
  };
  auto total = twice();
  const auto scope = user.set("resumer");
  for (int i = 0; i < 2; ++i) {
    handle.resume();
    log.add(user_name());
  }
  EXPECT_EQ(total.get(), 2);
  EXPECT_EQ(log.text(), "resumer own resumer");
}

TEST_F(Coroutines, EachHopIsDecoratedOnce) {
  ThreadPool decorated(decorated_options());
  const auto scope = user.set("ann");
  guarded(resume_on(decorated)).get();
  EXPECT_EQ(log.text(), "wrap:ann run:ann resumed unwound");
}

TEST_F(Coroutines, ADecoratorsExceptionComesOutOfTheHop) {
  ThreadPool hostile({.decorator = [](Task) -> Task { throw std::runtime_error("no"); }});
  EXPECT_EQ(fate_of(guarded(resume_on(hostile))), "no");
  EXPECT_EQ(log.text(), "unwound");
}

TEST_F(Coroutines, ADecoratorsExceptionWaitsForTheAwaitedBody) {
  ThreadPool hostile({.decorator = [&](Task task) {
    if (user.get() != nullptr) throw std::runtime_error("no");
    return task;
  }});
  auto awaited = pool.submit(slow_to_stop());
  started.pass();
  Future<void> outer;
  gate.open();
  hostile
      .submit([&] {
        const auto scope = user.set("unwelcome");
        outer = guarded(std::move(awaited));
      })
      .get();
  EXPECT_EQ(fate_of(std::move(outer)), "no");
  EXPECT_EQ(log.text(), "stopped unwound");
}

TEST_F(Coroutines, AFailedTaskThatResumesOneStillCountsAsFailed) {
  pool.pause();
  auto outer = relay(pool.submit(thrower("boom")));
  pool.close();
  EXPECT_EQ(fate_of(std::move(outer)), "boom");
  EXPECT_EQ(pool.stats().failed, 1U);
}

TEST_F(Coroutines, AnotherLibrarysAwaiterMayResumeOrDestroyThem) {
  std::coroutine_handle<> frame;
  auto resumed = guarded(Capture{{}, &frame});
  frame.resume();
  EXPECT_EQ(fate_of(std::move(resumed)), "value");
  auto destroyed = guarded(Capture{{}, &frame});
  frame.destroy();
  EXPECT_TRUE(destroyed.cancelled());
}

TEST_F(Coroutines, ThatAnotherLibraryResumesDoNotWaitForThemselves) {
  std::coroutine_handle<> handle;
  Future<void> self;
  const auto cancels_itself = [&]() -> Future<void> {
    Capture awaiter{{}, &handle};
    co_await awaiter;
    log.add(self.cancel_and_wait() ? "cancelled" : "late");
  };
  self = cancels_itself();
  handle.resume();
  EXPECT_EQ(log.text(), "cancelled");
}

TEST_F(Coroutines, ThatAnotherLibraryEndsMayBeOwnedByTheirLocalsOrContext) {
  ContextLocal<std::shared_ptr<void>> session;
  std::coroutine_handle<> handle;
  Future<void> self;
  const auto owner = [&](const char* name) {
    return on_destruction([&, name] {
      self.cancel_and_wait();
      log.add(name + (":" + user_name()));
    });
  };
  const auto coroutine = [&](bool has_local) -> Future<void> {
    const auto scope = user.set("own");
    const auto local = has_local ? owner("local") : nullptr;
    Capture awaiter{{}, &handle};
    co_await awaiter;
  };
  const auto start = [&](bool has_local) {
    const auto scope = session.set(owner("context"));
    self = coroutine(has_local);
  };
  const auto scope = user.set("ender");
  start(false);
  handle.resume();
  EXPECT_EQ(log.text(), "context:ender");
  start(true);
  handle.destroy();
  EXPECT_EQ(log.text(), "context:ender local:own context:ender");
}

TEST_F(Coroutines, TakeAReadyResultAndAreCancelledAtTheirNextWait) {
  const auto coroutine = [&]() -> Future<void> {
    co_await resume_on(pool);
    gate.pass();
    co_await ready_future();
    log.add("went on");
    co_await resume_on(pool);
    log.add("too far");
  };
  Future<void> running = coroutine();
  gate.await_arrivals();
  EXPECT_TRUE(running.cancel());
  gate.open();
  running.cancel_and_wait();
  EXPECT_EQ(log.text(), "went on");
}

TEST_F(Coroutines, LeaveTheirWorkerFreeOnceTheirResultHasBeenSeen) {
  ThreadPool hand_off({.core_threads = 1, .queue_capacity = 0});
  const auto coroutine = [&]() -> Future<void> { co_await resume_on(hand_off); };
  for (int round = 0; round < 200; ++round) {
    coroutine().get();
    ASSERT_TRUE(hand_off.try_execute([] {}));
    hand_off.wait_idle();
  }
}

// The tests below are of a hop onto the pool that the coroutine is on, which may be skipped.

TEST_F(Coroutines, HopBehindWhatIsQueued) {
  const auto coroutine = [&]() -> Future<void> {
    co_await resume_on(pool);
    pool.execute(log.adder("queued"));
    co_await resume_on(pool);
    log.add("hopped");
  };
  coroutine().get();
  EXPECT_EQ(log.text(), "queued hopped");
}

TEST_F(Coroutines, HopOffTheStackOfWhoeverCalledOrResumedThem) {
  std::coroutine_handle<> frame;
  const auto inner = [&]() -> Future<void> {
    co_await resume_on(pool);
    log.add("inner");
    pool.execute([&] {
      frame.resume();
      log.add("resumer");
    });
    Capture foreign{{}, &frame};
    co_await foreign;
    co_await resume_on(pool);
    log.add("end");
  };
  const auto outer = [&]() -> Future<void> {
    co_await resume_on(pool);
    Future<void> child = inner();
    log.add("caller");
    co_await child;
  };
  outer().get();
  EXPECT_EQ(log.text(), "caller inner resumer end");
}

TEST_F(Coroutines, ThatKeepHoppingNoticeCancellationPausesAndShutdown) {
  const auto hop_for_ever = [&]() -> Future<void> {
    for (;;) co_await resume_on(pool);
  };
  EXPECT_TRUE(hop_for_ever().cancel_and_wait());
  Future<void> hopping = hop_for_ever();
  pool.pause(log.adder("quiet"));
  log.await(1);
  pool.resume();
  pool.shutdown_now();
  EXPECT_EQ(fate_of(std::move(hopping)), "cancelled");
}

TEST_F(Coroutines, ThatKeepHoppingGiveAWaitingWorkerItsTaskBack) {
  Promise<void> signal;
  const auto hop_for_ever = [&]() -> Future<void> {
    co_await resume_on(pool);
    signal.set_value();
    for (;;) co_await resume_on(pool);
  };
  auto waiter = pool.submit([&] {
    CompletionQueue<void> both;
    both.add(hop_for_ever());
    both.add(signal.get_future());
    const bool took_one = both.take().has_value();
    both.cancel_all();
    return took_one;
  });
  EXPECT_TRUE(waiter.get());
  pool.close();  // the coroutine reads its lambda's captures until it ends
}

template <std::size_t Padding>
Future<void> with_aligned_local(Future<void> signal, std::vector<std::uintptr_t>& addresses) {
  std::max_align_t local{};
  const std::array<char, Padding> padding{};
  addresses.push_back(reinterpret_cast<std::uintptr_t>(&local));
  co_await signal;
  EXPECT_NE(static_cast<void*>(&local), &padding);
}

TEST_F(Coroutines, AlignTheirLocalsWhateverTheSizeOfTheFrame) {
  std::array<Promise<void>, 4> signals;
  std::vector<std::uintptr_t> addresses;  // NOLINT(misc-const-correctness): the calls add to it
  for (std::size_t i = 0; i < signals.size(); ++i) {
    (i < 2 ? with_aligned_local<8> : with_aligned_local<16>)(signals[i].get_future(), addresses);
  }
  for (const auto address : addresses) EXPECT_EQ(address % alignof(std::max_align_t), 0U);
  for (auto& signal : signals) signal.set_value();
}

}  // namespace
}  // namespace crewpool::test
