// What fork-join needs of the system, and how it does without.

#include <new>
#include <vector>

#include "fork_join/fixture.hpp"
#include "support/interposers.hpp"

namespace crewpool::test {
namespace {

using ForkJoinResources = ForkJoin;

TEST_F(ForkJoinResources, OnlyTheFirstCallAllocates) {
  std::vector<int> values(10'000, 1);
  occupy(pool, gate, 2);  // a thief could borrow the caller's deque between two calls
  fib(pool, 2);
  const std::size_t before = allocations();
  const std::uint64_t number = fib(pool, 18);
  parallel_for(pool, values, [](int& value) { ++value; });
  parallel_sort(pool, values);
  const int sum = parallel_reduce(pool, values, 0, std::plus());
  EXPECT_EQ(allocations(), before);
  EXPECT_EQ(number, 2584U);
  EXPECT_EQ(sum, 20'000);
  gate.open();
}

TEST_F(ForkJoinResources, WithoutAThreadTheCallerDoesAllAndALaterCallTriesAgain) {
  {
    const Shortage no_threads(Resource::threads);
    EXPECT_EQ(fib(pool, 15), 610U);
    EXPECT_TRUE(Shortage::struck());
  }
  on_a_thief(pool, log.adder("stolen"));
  EXPECT_EQ(log.text(), "stolen");
}

TEST_F(ForkJoinResources, WithoutMemoryACallRunsAllOrNothing) {
  std::int64_t granted = 0;
  do {
    ThreadPool fresh(2);
    std::vector<int> visits(1000);
    int expected = 1;
    try {
      const Shortage shortage(Resource::memory, granted++);
      parallel_for(fresh, visits, [](int& count) { ++count; });
    } catch (const std::bad_alloc&) {
      expected = 0;
    }
    EXPECT_EQ(visits, std::vector(1000, expected));
  } while (Shortage::struck());
  EXPECT_GT(granted, 2);
}

}  // namespace
}  // namespace crewpool::test
