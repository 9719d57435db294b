#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "fork_join/fixture.hpp"

namespace crewpool::test {
namespace {

using ParallelInvoke = ForkJoin;

TEST_F(ParallelInvoke, RunsEachOfAnyNumberOfPiecesOnce) {
  std::array<int, 4> runs{};
  auto move_only = [&runs, held = std::make_unique<int>(1)]() mutable {
    return runs[2] += (*held)++;
  };
  parallel_invoke(pool);
  parallel_invoke(pool, [&] { ++runs[0]; });
  parallel_invoke(pool, [&] { ++runs[1]; }, move_only, std::function([&] { ++runs[3]; }));
  EXPECT_EQ(runs, (std::array{1, 1, 1, 1}));
}

TEST_F(ParallelInvoke, RefusesAnEmptyPieceBeforeItRunsAny) {
  EXPECT_THROW(parallel_invoke(pool, log.adder("ran"), std::function<void()>()),
               std::invalid_argument);
  EXPECT_EQ(log.text(), "");
}

TEST_F(ParallelInvoke, RecursesFromAnyThreadOnAnyNumberOfThreads) {
  for (const std::size_t threads : {1U, 2U, 8U}) {
    ThreadPool sized(threads);
    const std::jthread outsider([&] { EXPECT_EQ(fib(sized, 20), 6765U); });
    auto on_worker = sized.submit([&] { return fib(sized, 20); });
    EXPECT_EQ(fib(sized, 20), 6765U);
    EXPECT_EQ(on_worker.get(), 6765U);
  }
}

TEST_F(ParallelInvoke, EveryIdleWorkerTakesAPieceWhileTheOthersBlock) {
  for (int round = 0; round < 20; ++round) {
    Meeting all(3);
    const auto attend = [&] { all.attend(); };
    parallel_invoke(pool, attend, attend, attend);
    nested(pool,
           [&] { parallel_invoke(pool, attend, [&] { parallel_invoke(pool, attend, attend); }); });
  }
}

TEST_F(ParallelInvoke, AThiefNeedsNoHelpFromABlockedOwnerAtAnyDepth) {
  occupy(pool, gate, 2);  // so that the forks stay private
  const auto innermost = [&] {
    Gate stolen;
    parallel_invoke(
        pool,
        [&] {
          gate.open();
          stolen.pass();
        },
        [&] { stolen.open(), log.add("stolen"); });
  };
  nested(pool, innermost, 300);
  EXPECT_EQ(log.text(), "stolen");
}

TEST_F(ParallelInvoke, AnOwnerThatWaitsIsWokenForWhatItsThiefForks) {
  Sleeper owner;
  const auto task = [&] {
    owner.enrol();
    const auto owner_id = std::this_thread::get_id();
    on_a_thief(pool, [&] {
      owner.await_sleep();
      on_a_thief(pool, [&] { EXPECT_EQ(std::this_thread::get_id(), owner_id); });
    });
  };
  pool.submit(task).get();
}

TEST_F(ParallelInvoke, AnOwnerThatWaitsRunsNoTaskAndNoPieceOfAnotherCall) {
  auto waiting = pool.submit([&] {
    on_a_thief(pool, gate.blocker());
    log.add("joined");
  });
  gate.await_arrivals();
  pool.execute(log.adder("task"));
  const auto here = std::this_thread::get_id();
  parallel_for(pool, 0, 100'000, [&](int) { ASSERT_EQ(std::this_thread::get_id(), here); });
  EXPECT_EQ(log.text(), "");
  gate.open();
  waiting.get();
}

TEST_F(ParallelInvoke, APieceMayHoldALockThatItsSiblingsNeedAcrossANestedCall) {
  ThreadPool four(4);
  std::mutex mutex;
  std::uint64_t sum = 0;
  parallel_for(four, 0, 200, [&](int) {
    const std::lock_guard lock(mutex);
    sum += fib(four, 12);
  });
  EXPECT_EQ(sum, 200U * 144);
}

TEST_F(ParallelInvoke, AnErrorStopsThePiecesThatHaveNotBegun) {
  pool.pause();
  const auto fail = [&] { parallel_invoke(pool, log.adder("a"), thrower("boom"), log.adder("c")); };
  EXPECT_TRUE(throws<std::runtime_error>(fail, "boom"));
  EXPECT_TRUE(throws<std::runtime_error>([&] { nested(pool, fail); }, "boom"));
  EXPECT_EQ(log.text(), "a a");
}

TEST_F(ParallelInvoke, AnErrorIsRethrownOnlyOnceTheOtherPiecesHaveReturned) {
  Background caller([&] {
    const auto fail = [&] { gate.await_arrivals(), started.open(), thrower("boom")(); };
    const auto linger = [&] { gate.pass(), log.add("returned"); };
    EXPECT_TRUE(throws<std::runtime_error>([&] { parallel_invoke(pool, fail, linger); }, "boom"));
    log.add("rethrown");
  });
  started.pass();
  gate.open();
  caller.join();
  EXPECT_EQ(log.text(), "returned rethrown");
}

TEST_F(ParallelInvoke, AThiefsErrorReachesTheCaller) {
  EXPECT_TRUE(throws<std::runtime_error>([&] { on_a_thief(pool, thrower("boom")); }, "boom"));
  EXPECT_THROW(on_a_thief(pool, [] { throw Cancelled("by itself"); }), Cancelled);
}

TEST_F(ParallelInvoke, AnErrorThatAPieceCatchesStopsNothingAboveIt) {
  std::atomic<int> caught = 0;
  parallel_for(pool, 0, 50, [&](int) {
    try {
      parallel_invoke(pool, [] {}, thrower("boom"));
    } catch (const std::runtime_error&) {
      ++caught;
    }
  });
  EXPECT_EQ(caught, 50);
}

TEST_F(ParallelInvoke, CallsOnTwoPoolsNestInEachOther) {
  ThreadPool other(2);
  std::atomic<std::uint64_t> sum = 0;
  parallel_for(pool, 0, 8,
               [&](int) { parallel_for(other, 0, 8, [&](int) { sum += fib(pool, 10); }); });
  EXPECT_EQ(sum, 64U * 55);
}

}  // namespace
}  // namespace crewpool::test
