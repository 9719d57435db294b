// The internal mutex and its wait list, with many threads.

#include <thread>
#include <vector>

#include "platform/wait_list.hpp"
#include "support/support.hpp"

namespace crewpool::test {
namespace {

using detail::Mutex;
using detail::MutexLock;
using detail::WaitList;

TEST(Mutex, LetsEachOfManyThreadsInAlone) {
  Mutex mutex;
  int entries = 0;
  {
    std::vector<std::jthread> threads(200);
    const MutexLock until_all_have_started(mutex);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 100; ++i) {
          const MutexLock lock(mutex);
          ++entries;
        }
      });
    }
  }
  EXPECT_EQ(entries, 200 * 100);
}

TEST(WaitList, WakesAllThatWereWaitingAndTellsThemSo) {
  constexpr int count = 200;
  Mutex mutex;
  WaitList waiters(mutex);
  WaitList arrivals(mutex);
  int woken_with_all = 0;
  {
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const MutexLock lock(mutex);
        arrivals.wake_all();
        if (waiters.wait(mutex) == WaitList::with_all) ++woken_with_all;
      });
    }
    const MutexLock lock(mutex);
    arrivals.wait_until(mutex, detail::never, [&] { return waiters.size() == count; });
    waiters.wake_all();
    EXPECT_TRUE(waiters.empty());
  }
  EXPECT_EQ(woken_with_all, count);
}

#ifdef CREWPOOL_ASSERTIONS
TEST(Assertions, NameTheConditionThatFailed) {
  const Mutex free;
  EXPECT_DEATH(free.assert_held(), "crewpool: .*mutex.hpp.*assertion failed: state_");
}
#endif

}  // namespace
}  // namespace crewpool::test
