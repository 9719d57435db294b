// What may be destroyed while the pool still uses it: the pool, captures and futures.

#include <memory>
#include <optional>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

TEST(Lifetime, BlockedSubmittersAreRefusedByAPoolThatIsBeingDestroyed) {
#ifndef __linux__
  GTEST_SKIP() << "cannot tell when a submitter is inside the pool";
#endif
  Gate gate;
  Log log;
  auto pool = std::make_unique<ThreadPool>(PoolOptions{.core_threads = 1, .queue_capacity = 0});
  ThreadPool& inside = *pool;
  pool->execute([&] {
    gate.pass();
    pool.reset();
    log.add("destroyed");
  });
  gate.await_arrivals();

  const Background blocked([&] { EXPECT_TRUE(throws<Rejected>([&] { inside.execute([] {}); })); });
  const Background timed([&] { EXPECT_FALSE(inside.try_execute_for(patience, [] {})); });
  static_cast<void>(inside.stats());  // takes the lock after them
  gate.open();
  EXPECT_EQ(log.await(1), Strings{"destroyed"});
}

TEST(Lifetime, CapturesOfADroppedTaskMayCancelAndWaitForItsFuture) {
  Log log;
  Future<void> future;
  ThreadPool pool({.core_threads = 1, .prestart = true});
  pool.pause();
  future = pool.submit([capture = on_destruction([&] {
                          future.cancel_and_wait();
                          log.add("waited");
                        })] {});
  pool.shutdown_now();
  EXPECT_EQ(log.text(), "waited");
  EXPECT_TRUE(future.cancelled());
}

TEST(Lifetime, CapturesOfACancelledTaskMayDestroyItsFuture) {
  ThreadPool pool({.core_threads = 1, .prestart = true});
  for (const bool waits : {false, true}) {
    auto future = std::make_unique<Future<void>>();
    pool.pause();
    *future = pool.submit([capture = on_destruction([&] {
                             future.reset();
                             pool.resume();
                             pool.submit([] {}).get();  // the queue has let go of it too
                           })] {});
    EXPECT_TRUE(waits ? future->cancel_and_wait() : future->cancel());
    EXPECT_EQ(future, nullptr);
  }
}

TEST(Lifetime, WaitIdleOutlastsTheCapturesThatAnotherThreadIsCancelling) {
  Gate gate;
  std::atomic<bool> destroyed = false;
  ThreadPool pool({.core_threads = 1, .prestart = true});
  pool.pause();
  Future<void> future = pool.submit([capture = on_destruction([&] {
                                       pool.wait_idle();  // but not its own caller's
                                       gate.pass();
                                       destroyed = true;
                                     })] {});
  const Background canceller([&] { future.cancel(); });
  gate.await_arrivals();
  const Background waiter([&] {
    pool.wait_idle();
    EXPECT_TRUE(destroyed);
  });
  gate.open();
}

}  // namespace
}  // namespace crewpool::test
