#include <atomic>
#include <optional>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

using Semaphores = Composition;
using Permit = Semaphore::Permit;

TEST_F(Semaphores, APermitGoesToTheOldestWaiter) {
  Semaphore semaphore(1);
  auto held = semaphore.try_acquire();
  auto first = semaphore.acquire();
  auto gives_up = semaphore.acquire();
  auto last = semaphore.acquire();
  EXPECT_TRUE(gives_up.cancel());
  EXPECT_EQ(semaphore.stats().waiting, 2U);
  held.reset();
  EXPECT_FALSE(semaphore.try_acquire());
  EXPECT_FALSE(last.done());
  EXPECT_TRUE(first.get());
  ASSERT_TRUE(last.done());
  last = {};
  const FlowStats stats = semaphore.stats();
  EXPECT_EQ(std::tuple(stats.limit, stats.in_use, stats.waiting, stats.waits, stats.cancelled),
            std::tuple(1U, 0U, 0U, 3U, 1U));
}

TEST_F(Semaphores, DestroyingOneFailsItsWaitersAndSparesItsPermits) {
  std::optional<Semaphore> semaphore(1);
  const Permit permit = semaphore->acquire().get();
  auto waiter = semaphore->acquire();
  semaphore.reset();
  EXPECT_TRUE(throws<Rejected>([&] { waiter.get(); }, "Semaphore was destroyed"));
  EXPECT_TRUE(throws<std::invalid_argument>([] { Semaphore(0); }, "permits is 0"));
}

TEST_F(Semaphores, VeryManyWaitersNeedNoStack) {
  Semaphore semaphore(1);
  auto held = semaphore.try_acquire();
  int entered = 0;
  const auto enter = [&]() -> Future<void> {
    const Permit permit = co_await semaphore.acquire();
    ++entered;
  };
  for (int i = 0; i < very_many / 10; ++i) static_cast<void>(semaphore.acquire());
  for (int i = 0; i < very_many / 10; ++i) enter();
  held.reset();
  EXPECT_EQ(entered, very_many / 10);
  EXPECT_TRUE(semaphore.try_acquire());
}

TEST_F(Semaphores, TimeoutsAndRacesLoseNoPermit) {
  ThreadPool wide(options(4));
  Scheduler scheduler;
  Semaphore semaphore(2);
  std::atomic<int> inside = 0;
  TaskGroup group(wide);
  for (int task = 0; task < 8; ++task) {
    group.spawn([&]() -> Future<void> {
      for (int i = 0; i < 300; ++i) {
        try {
          const auto won = co_await when_any(semaphore.acquire(), semaphore.acquire())
                               .with_timeout(scheduler, 1us * (i % 50));
          EXPECT_LE(++inside, 2);
          co_await wide.submit([] {});
          --inside;
        } catch (const TimedOut&) {
          // It holds nothing.
        }
      }
    });
  }
  group.wait();
  EXPECT_TRUE(eventually([&] { return semaphore.stats().in_use == 0; }));
  EXPECT_EQ(semaphore.stats().waiting, 0U);
}

TEST_F(Semaphores, APermitPassesAlongAnyNumberOfUnreadWaitersWithTimeouts) {
  Scheduler scheduler(pool);
  Semaphore semaphore(1);
  auto held = semaphore.try_acquire();
  for (int i = 0; i < very_many / 4; ++i) {
    static_cast<void>(semaphore.acquire().with_timeout(scheduler, 1h));
  }
  held.reset();
  EXPECT_TRUE(semaphore.try_acquire());
}

}  // namespace
}  // namespace crewpool::test
