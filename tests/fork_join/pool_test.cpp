// Pieces beside the pool's tasks, limits and run states.

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>

#include "fork_join/fixture.hpp"

namespace crewpool::test {
namespace {

// A task whose loop goes on until it is cancelled.
class EndlessLoop {
 public:
  explicit EndlessLoop(ThreadPool& pool)
      : task_(pool.submit([this, &pool] {
          const auto owner = std::this_thread::get_id();
          parallel_for(pool, 0, INT64_MAX, [&](std::int64_t) {
            (std::this_thread::get_id() == owner ? by_owner_ : by_thieves_) = true;
          });
        })) {
    EXPECT_TRUE(eventually([this] { return by_owner_.load(); }));
  }
  ~EndlessLoop() { task_.cancel_and_wait(); }

  bool gets_help() {
    by_thieves_ = false;
    return eventually([this] { return by_thieves_.load(); });
  }

 private:
  std::atomic<bool> by_owner_ = false;
  std::atomic<bool> by_thieves_ = false;
  Future<void> task_;
};

using Stealing = ForkJoin;

TEST_F(Stealing, AThiefLeavesALoopForAQueuedTaskAndComesBack) {
  EndlessLoop loop(pool);
  for (int i = 0; i < 10; ++i) {
    ASSERT_TRUE(loop.gets_help());
    EXPECT_TRUE(pool.submit([] {}).wait_for(patience));
  }
}

TEST_F(Stealing, WhatAThiefLeavesCanBeStolenAgainWhileTheOwnerBlocks) {
  std::atomic<int> left = 9;
  const auto body = [&](int i) {
    if (i == 0) return gate.pass();
    pool.execute(log.adder("task"));
    if (--left == 0) gate.open();
  };
  pool.submit([&] { parallel_for(pool, 0, 10, body); }).get();
  EXPECT_EQ(log.await(9).size(), 9U);
}

TEST_F(Stealing, APauseCallsThievesOffUntilItEnds) {
  EndlessLoop loop(pool);
  ASSERT_TRUE(loop.gets_help());
  pool.pause();
  EXPECT_TRUE(eventually([&] { return pool.stats().active == 1; }));
  pool.resume();
  EXPECT_TRUE(loop.gets_help());
}

TEST_F(Stealing, ALoopThatBeganOnAPausedPoolGetsAThreadWhenItResumes) {
  pool.pause();
  Meeting both(2);
  parallel_for(pool, 0, 2, [&](int i) {
    if (i == 0) pool.resume();
    both.attend();
  });
  EXPECT_GE(pool.stats().threads, 1U);
}

TEST_F(Stealing, ALoopFollowsTheSizeOfThePool) {
  EndlessLoop loop(pool);
  ASSERT_TRUE(loop.gets_help());
  pool.resize({.core_threads = 1, .max_threads = 1});
  EXPECT_TRUE(settles_at(pool, 1));
  pool.resize({.core_threads = 2, .max_threads = 2});
  EXPECT_TRUE(loop.gets_help());
}

TEST_F(Stealing, TheCallerFinishesAloneOnAFullOrPausedPoolAndIsRefusedByAClosedOne) {
  ThreadPool small({.core_threads = 2, .queue_capacity = 1, .when_full = WhenFull::reject});
  EXPECT_EQ(fill(small, gate), 3U);
  EXPECT_EQ(fib(small, 15), 610U);
  gate.open();

  pool.pause();
  parallel_for(pool, 0, 3, [&](int i) { log.add(std::to_string(i)); });
  EXPECT_EQ(log.text(), "0 1 2");
  pool.close();
  EXPECT_THROW(parallel_for(pool, 0, 3, [](int) {}), Rejected);
  EXPECT_THROW(parallel_for(pool, 0, 1, [](int) {}), Rejected);
  EXPECT_THROW(fib(pool, 2), Rejected);
}

TEST_F(Stealing, AnAcceptedTaskFinishesItsCallsAfterAnyShutdown) {
  auto task = pool.submit([&] { return gate.pass(), fib(pool, 15); });
  gate.await_arrivals();
  pool.shutdown_now();
  gate.open();
  EXPECT_EQ(task.get(), 610U);
}

TEST_F(Stealing, APieceMayDestroyThePool) {
  auto doomed = std::make_unique<ThreadPool>(2);
  on_a_thief(*doomed, [&] { doomed.reset(), log.add("by a thief"); });
  doomed = std::make_unique<ThreadPool>(2);
  parallel_invoke(*doomed, [&] { doomed.reset(), log.add("by the caller"); }, [] {});
  EXPECT_EQ(log.text(), "by a thief by the caller");
}

TEST_F(Stealing, PiecesMeetNoHookAndCountAsNoTask) {
  ThreadPool hooked({.core_threads = 2,
                     .decorator =
                         [&](Task task) {
                           log.add("decorator");
                           return task;
                         },
                     .before_task = log.adder("hook"),
                     .metrics = true});
  on_a_thief(hooked, [] {});
  hooked.wait_idle();
  EXPECT_EQ(log.text(), "");
  EXPECT_EQ(hooked.stats().completed, 0U);
}

TEST_F(Stealing, AThiefCountsAsBusyExactlyWhileItHasAPiece) {
  ThreadPool direct({.core_threads = 1, .queue_capacity = 0});
  on_a_thief(direct, [&] {
    EXPECT_EQ(direct.stats().active, 1U);
    EXPECT_FALSE(direct.try_execute([] {}));
  });
  ThreadPool two({.core_threads = 2, .queue_capacity = 0});
  for (int round = 0; round < 50; ++round) {
    Gate held;
    on_a_thief(two, [] {});
    EXPECT_EQ(fill(two, held), 2U);
    held.open();
    two.wait_idle();
  }
}

}  // namespace
}  // namespace crewpool::test
