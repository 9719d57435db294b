// What pieces see of the task that forked them.

#include <atomic>
#include <cfenv>
#include <cstdint>
#include <limits>
#include <string>
#ifdef __x86_64__
#include <xmmintrin.h>
#include <array>
#endif

#include "fork_join/fixture.hpp"

namespace crewpool::test {
namespace {

class Pieces : public ForkJoin {
 protected:
  // Returns only by an exception.
  void loop_for_ever() {
    parallel_for(pool, 0, INT64_MAX, [this](std::int64_t i) {
      if (i == 0) started.open();
    });
    ADD_FAILURE() << "the loop ended";
  }

  void log_user() { log.add(user.get() != nullptr ? *user.get() : "nobody"); }

  ContextLocal<std::string> user;
};

TEST_F(Pieces, SeeTheContextOfTheirOwnCallAndLeaveNoneBehind) {
  const auto outer = user.set("ann");
  nested(pool, [&] {
    on_a_thief(pool, [&] { log_user(); });
    const auto inner = user.set("bob");
    on_a_thief(pool, [&] { log_user(); });
  });
  std::jthread([&] { on_a_thief(pool, [&] { log_user(); }); }).join();
  EXPECT_EQ(log.text(), "ann bob nobody");
}

TEST_F(Pieces, RoundAsTheirCallerDidAndLeaveTheWorkersAsTheyWere) {
  pool.prestart();
  nested(pool, [&] {
    std::fesetround(FE_UPWARD);
    on_a_thief(pool, [] { EXPECT_EQ(std::fegetround(), FE_UPWARD); });
    std::fesetround(FE_TONEAREST);
  });
  Meeting both(2);
  const auto rounding = [&] { return both.attend(), std::fegetround(); };
  auto first = pool.submit(rounding);
  EXPECT_EQ(pool.submit(rounding).get(), FE_TONEAREST);
  EXPECT_EQ(first.get(), FE_TONEAREST);
}

#ifdef __x86_64__
TEST_F(Pieces, FlushToZeroIfTheirCallerDoes) {
  pool.prestart();
  nested(pool, [&] {
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    on_a_thief(pool, [] {
      const volatile float least = std::numeric_limits<float>::min();
      EXPECT_EQ(least / 4, 0);
    });
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF);
  });
}
#endif

TEST_F(Pieces, SeeTheStopRequestOfACallerOnAnotherPool) {
  ThreadPool home(1);
  Task await_it = [&](const std::stop_token& token) { started.open(), await_stop(token); };
  auto caller = home.submit([&] { on_a_thief(pool, [&] { await_it(); }); });
  started.pass();
  home.shutdown_now();
  EXPECT_NO_THROW(caller.get());
}

TEST_F(Pieces, CancellingTheTaskStopsItsLoopOnceAndCleaningUpMayLoopAgain) {
  auto task = pool.submit([&] {
    EXPECT_THROW(loop_for_ever(), Cancelled);
    log.add(std::to_string(fib(pool, 15)));
  });
  started.pass();
  task.cancel_and_wait();
  EXPECT_EQ(log.text(), "610");
}

TEST_F(Pieces, CancellingTheTaskStopsARecursionAndALoopOnAThief) {
  auto recursion = pool.submit([&] { on_a_thief(pool, [&] { gate.open(), fib(pool, 90); }); });
  gate.pass();
  EXPECT_TRUE(recursion.cancel_and_wait());
  auto loop = pool.submit([&] { on_a_thief(pool, [&] { loop_for_ever(); }); });
  started.pass();
  EXPECT_TRUE(loop.cancel_and_wait());
}

TEST_F(Pieces, ADestructorMayForkWhileACancelledPieceUnwinds) {
  auto task = pool.submit([&] {
    nested(pool, [&] {
      const auto guard = on_destruction([&] { log.add(std::to_string(fib(pool, 15))); });
      loop_for_ever();
    });
  });
  started.pass();
  task.cancel_and_wait();
  EXPECT_EQ(log.text(), "610");
}

TEST_F(Pieces, APieceMayCancelItsOwnTaskAndWait) {
  Future<void> task;
  task = pool.submit([&] {
    gate.pass();
    on_a_thief(pool, [&] { task.cancel_and_wait(), log.add("returned"); });
  });
  gate.open();
  EXPECT_EQ(log.await(1), Strings{"returned"});
  pool.wait_idle();
}

TEST_F(Pieces, ATaskThatAPieceRunsWhileWaitingIsNotCancelledWithIt) {
  ThreadPool one(1);
  Future<std::uint64_t> inner;
  auto outer = one.submit([&] {
    nested(one, [&] {
      inner = one.submit([&] { return gate.pass(), fib(one, 15); });
      inner.wait();
    });
  });
  gate.await_arrivals();
  outer.cancel();
  gate.open();
  one.wait_idle();
  EXPECT_EQ(inner.get(), 610U);
}

TEST_F(Pieces, ATimeoutStopsTheLoopOfACoroutine) {
  ManualClock clock;
  Scheduler scheduler({.clock = &clock});
  const auto compute = [&]() -> Future<void> {
    co_await resume_on(pool);
    loop_for_ever();
  };
  auto limited = compute().with_timeout(scheduler, std::chrono::seconds(1));
  started.pass();
  clock.advance(std::chrono::seconds(1));
  EXPECT_THROW(limited.get(), TimedOut);
  pool.wait_idle();
}

TEST_F(Pieces, CancellingTheTaskEndsTheWaitOfEveryPiece) {
  std::array<Promise<void>, 2> never_set;
  auto task = pool.submit([&] {
    parallel_for(pool, never_set, [&](Promise<void>& promise) {
      gate.pass();
      promise.get_future().get();
    });
  });
  gate.await_arrivals(2);
  gate.open();
  EXPECT_TRUE(task.cancel_and_wait());
  for (const Promise<void>& promise : never_set) EXPECT_TRUE(promise.stop_token().stop_requested());
}

TEST_F(Pieces, ADestructorsLoopOutlastsACancellationThatComesDuringIt) {
  std::atomic<int> done = 0;
  const auto clean_up = [&] {
    parallel_for(pool, 0, 1000, [&](int) {
      gate.pass();
      ++done;
    });
  };
  auto task = pool.submit([&] {
    nested(pool, [&] {
      const auto guard = on_destruction(clean_up);
      throw std::runtime_error("first");
    });
  });
  gate.await_arrivals();
  task.cancel();
  gate.open();
  task.cancel_and_wait();
  EXPECT_EQ(done, 1000);
}

}  // namespace
}  // namespace crewpool::test
