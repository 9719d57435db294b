#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdint>
#include <thread>
#include <vector>

#include "fork_join/fixture.hpp"

namespace crewpool::test {
namespace {

using ParallelFor = ForkJoin;

TEST_F(ParallelFor, VisitsEachElementOnceWhateverTheLengthAndTheThreads) {
  for (const std::size_t threads : {1U, 2U, 3U, 20U}) {
    ThreadPool sized(threads);
    for (const std::size_t length : {1U, 2U, 15U, 16U, 17U, 19U, 33U, 1000U, 100'003U}) {
      std::vector<int> visits(length);
      parallel_for(sized, visits, [](int& count) { ++count; });
      nested(sized, [&] { parallel_for(sized, visits, [](int& count) { ++count; }); });
      EXPECT_EQ(visits, std::vector(length, 2)) << threads << " threads";
    }
  }
}

TEST_F(ParallelFor, VisitsEachElementOnceWhenNested) {
  ThreadPool four(4);
  std::vector<std::vector<int>> rows(37, std::vector<int>(101));
  parallel_for(four, rows, [&](std::vector<int>& row) {
    parallel_for(four, 0, row.size(), [&](std::size_t i) { ++row[i]; });
  });
  EXPECT_EQ(rows, std::vector(37, std::vector(101, 1)));
}

TEST_F(ParallelFor, HandlesEmptyAndExtremeBounds) {
  std::atomic<long long> sum = 0;
  const auto add = [&](long long i) { sum += i; };
  parallel_for(pool, 5, 5, add);
  parallel_for(pool, 5, -5, add);
  parallel_for(pool, std::int8_t{-128}, std::int8_t{127}, add);
  parallel_for(pool, INT_MAX - 1, INT_MAX, add);
  EXPECT_EQ(sum, INT_MAX - 1 - 255);
  EXPECT_THROW(parallel_for(pool, -1, 5U, add), std::invalid_argument);
  const auto stop_at_once = [](std::size_t) { throw Cancelled("enough"); };
  EXPECT_THROW(parallel_for(pool, 0, SIZE_MAX, stop_at_once), Cancelled);
}

TEST_F(ParallelFor, TakesAMemberFunctionAsItsBody) {
  struct Cell {
    void mark() { marked = true; }
    bool marked = false;
  };
  std::vector<Cell> cells(100);
  parallel_for(pool, cells, &Cell::mark);
  EXPECT_TRUE(std::ranges::all_of(cells, &Cell::marked));
}

TEST_F(ParallelFor, AThiefRunsAllTheRestWhileTheFirstIterationBlocks) {
  for (const int length : {2, 10, 1000}) {
    Gate rest;
    std::atomic<int> left = length - 1;
    parallel_for(pool, 0, length, [&](int i) {
      if (i == 0) return rest.pass();
      if (--left == 0) rest.open();
    });
    EXPECT_EQ(left, 0);
  }
}

TEST_F(ParallelFor, RunsOnAsManyThreadsAsThePoolHasAndNoMore) {
  ThreadPool four(4);
  Meeting all(4);
  parallel_for(four, 0, 4, [&](int) { all.attend(); });

  ThreadPool one(1);
  const auto here = std::this_thread::get_id();
  parallel_for(one, 0, 40, [&](int) {
    let_pass(std::chrono::milliseconds(1));
    EXPECT_EQ(std::this_thread::get_id(), here);
  });
}

TEST_F(ParallelFor, RethrowsTheFirstErrorAndReportsTheOthers) {
  Meeting both(2);
  const auto fail = [&](int) { both.attend(), thrower("boom")(); };
  EXPECT_TRUE(throws<std::runtime_error>([&] { parallel_for(pool, 0, 1000, fail); }, "boom"));
  EXPECT_EQ(reported(), "boom");
}

}  // namespace
}  // namespace crewpool::test
