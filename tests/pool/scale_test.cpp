// Ten times the usual number of threads, submitters and pools.

#include <algorithm>
#include <deque>
#include <latch>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

std::size_t stack_for_thousands() { return has_linux_back_end() ? 256 << 10 : 0; }

TEST(Scale, FiveThousandWorkersMeetTwiceAndEnd) {
  const std::size_t threads = scaled_down(5'000);
  std::vector<int> meetings(threads);
  ThreadPool pool({.core_threads = 0,
                   .max_threads = threads,
                   .growth = Growth::threads_first,
                   .stack_size = stack_for_thousands()});
  for (int round = 0; round < 2; ++round) {
    std::latch all(static_cast<std::ptrdiff_t>(threads));
    for (std::size_t i = 0; i < threads; ++i) {
      pool.execute([&] {
        ++meetings.at(*pool.worker_index());
        all.arrive_and_wait();
      });
    }
    pool.wait_idle();
  }
  EXPECT_EQ(pool.stats().largest, threads);
  pool.close();
  EXPECT_EQ(std::ranges::count(meetings, 2), threads);
}

TEST(Scale, AThousandSubmittersShareASmallQueue) {
  const std::size_t submitters = scaled_down(1'000);
  constexpr std::size_t tasks_each = 20;
  std::atomic<std::size_t> ran = 0;
  std::latch start(1);
  ThreadPool pool({.core_threads = 2, .queue_capacity = 16});
  {
    std::vector<std::jthread> threads(submitters);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        start.wait();
        for (std::size_t i = 0; i < tasks_each; ++i) pool.execute([&] { ++ran; });
      });
    }
    start.count_down();
  }
  pool.wait_idle();
  EXPECT_EQ(ran, submitters * tasks_each);
  EXPECT_EQ(pool.stats().overflowed, 0U);
}

TEST(Scale, AValueCrossesAThousandPools) {
  const std::size_t count = scaled_down(1'000);
  std::deque<ThreadPool> pools;
  Future<std::size_t> hops = ready_future(std::size_t{0});
  for (std::size_t i = 0; i < count; ++i) {
    pools.emplace_back(PoolOptions{.core_threads = 1, .stack_size = stack_for_thousands()});
    hops = std::move(hops).then(pools.back(), [](std::size_t so_far) { return so_far + 1; });
  }
  EXPECT_EQ(hops.get(), count);
}

}  // namespace
}  // namespace crewpool::test
