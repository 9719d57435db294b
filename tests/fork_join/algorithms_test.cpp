#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <ranges>
#include <string>
#include <vector>

#include "fork_join/fixture.hpp"

namespace crewpool::test {
namespace {

using ParallelReduce = ForkJoin;
using ParallelSort = ForkJoin;

TEST_F(ParallelReduce, KeepsTheOrderOfItsElements) {
  for (const int length : {0, 1, 2, 5, 127, 128, 129, 5000}) {
    const auto words = std::views::iota(0, length) |
                       std::views::transform([](int i) { return std::to_string(i) + ' '; });
    EXPECT_EQ(parallel_reduce(pool, words, std::string(), std::plus()),
              std::ranges::fold_left(words, std::string(), std::plus()));
  }
}

TEST_F(ParallelReduce, GivesTheSameBitsOnAnyNumberOfThreads) {
  std::mt19937 random(1);
  std::vector<double> values(100'001);
  for (double& value : values) value = std::exp2(std::uniform_real_distribution(-30., 30.)(random));
  const auto sum_on = [&](std::size_t threads) {
    ThreadPool sized(threads);
    return std::bit_cast<std::uint64_t>(parallel_reduce(sized, values, 0.0, std::plus()));
  };
  const std::uint64_t alone = sum_on(1);
  for (const std::size_t threads : {2U, 3U, 7U, 16U}) EXPECT_EQ(sum_on(threads), alone);
  // The grouping does matter to these values.
  EXPECT_NE(std::bit_cast<std::uint64_t>(std::accumulate(values.begin(), values.end(), 0.0)),
            alone);
}

TEST_F(ParallelReduce, FoldsElementsIntoALargeResultOfAnotherType) {
  using Counts = std::array<int, 256>;
  struct Count {
    Counts operator()(Counts counts, int value) const {
      ++counts.at(static_cast<std::size_t>(value % 256));
      return counts;
    }
    Counts operator()(Counts counts, const Counts& more) const {
      std::ranges::transform(counts, more, counts.begin(), std::plus());
      return counts;
    }
  };
  Counts expected;
  expected.fill(1100);
  EXPECT_EQ(parallel_reduce(pool, std::views::iota(0, 256 * 1100), Counts{}, Count()), expected);
}

TEST_F(ParallelReduce, RethrowsAnError) {
  const auto add = [](int sum, int value) {
    if (value < 0) thrower("negative")();
    return sum + value;
  };
  std::vector<int> values(1000, 1);
  values[900] = -1;
  EXPECT_TRUE(throws<std::runtime_error>(
      [&] { std::ignore = parallel_reduce(pool, values, 0, add); }, "negative"));
}

TEST_F(ParallelSort, SortsEveryPatternInAboutNLogNComparisons) {
  std::mt19937 random(1);
  const std::array<std::function<int(int)>, 6> patterns{
      [&](int) { return static_cast<int>(random() / 2); },
      [&](int) { return static_cast<int>(random() % 3); },
      [](int) { return 7; },
      [](int i) { return i; },
      [](int i) { return -i; },
      [](int i) { return std::min(i, 20'000 - i); }};
  for (const auto& pattern : patterns) {
    for (const int length : {0, 1, 512, 513, 20'000}) {
      std::vector<int> values;
      std::ranges::transform(std::views::iota(0, length), std::back_inserter(values), pattern);
      std::vector<int> expected = values;
      std::ranges::sort(expected);
      std::atomic<int> comparisons = 0;
      parallel_sort(pool, values, [&](int a, int b) { return ++comparisons, a < b; });
      EXPECT_EQ(values, expected);
      EXPECT_LE(comparisons, 3 * 15 * length);
    }
  }
}

// McIlroy's adversary decides each value only when it must, so as to make every pivot a bad one.
TEST_F(ParallelSort, IsNotQuadraticOnItsWorstInput) {
  constexpr std::size_t length = 20'000;
  std::vector<std::size_t> items(length);
  std::ranges::copy(std::views::iota(0UZ, length), items.begin());
  std::vector<std::size_t> values(length, length);
  std::size_t decided = 0;
  std::size_t candidate = 0;
  std::size_t comparisons = 0;
  pool.pause();
  parallel_sort(pool, items, [&](std::size_t a, std::size_t b) {
    ++comparisons;
    if (values[a] == length && values[b] == length) values[a == candidate ? a : b] = decided++;
    if (values[a] == length || values[b] == length) candidate = values[a] == length ? a : b;
    return values[a] < values[b];
  });
  EXPECT_TRUE(std::ranges::is_sorted(items, {}, [&](std::size_t i) { return values[i]; }));
  EXPECT_LT(comparisons, length * 15 * 8);
}

TEST_F(ParallelSort, MovesElementsAndTakesAProjection) {
  std::deque<std::unique_ptr<int>> values;
  for (int i = 0; i < 3000; ++i) values.push_back(std::make_unique<int>(i * 7 % 3000));
  parallel_sort(pool, values, std::ranges::greater(), [](const auto& value) { return *value; });
  for (int expected = 3000; const auto& value : values) ASSERT_EQ(*value, --expected);
}

}  // namespace
}  // namespace crewpool::test
