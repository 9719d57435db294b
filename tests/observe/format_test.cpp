#include <crewpool/crewpool.hpp>

#include <chrono>
#include <format>
#include <vector>

#include <gtest/gtest.h>

namespace crewpool::test {
namespace {

TEST(Format, ADurationIsExactInItsLargestWholeUnit) {
  using namespace std::chrono;
  const std::vector<Duration> spans{days(2), 120s, 90s, 1.5s, -20us, 1001ns, 0h, years::max()};
  EXPECT_EQ(std::format("{:n}", spans), "48h, 2min, 90s, 1500ms, -20us, 1001ns, 0s, never");
  EXPECT_EQ(std::format("{}", Duration(years::min())), "-9223372036854775807ns");
}

TEST(Format, LeavesChronoDurationsToTheStandardLibrary) {
  EXPECT_EQ(std::format("{0} {0:%T}", std::chrono::seconds(120)), "120s 00:02:00");
}

TEST(Format, AStateIsItsNameAndTakesAStringsOptions) {
  ThreadPool pool(1);
  EXPECT_EQ(std::format("{:.>9}", pool.state()), "..running");
  pool.close();
  EXPECT_EQ(std::format("{} {:.4}", pool.state(), RunState::shutdown), "terminated shut");
}

TEST(Format, StatisticsNameEveryField) {
  EXPECT_EQ(std::format("{}", PoolStats{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}),
            "threads=1 active=2 largest=3 queued=4 completed=5 failed=6 cancelled=7 rejected=8 "
            "expired=9 ran_on_caller=10 overflowed=11 failed_thread_starts=12");
  EXPECT_EQ(std::format("{}", SchedulerStats{1, 2, 3, 4, 5, 6}),
            "pending=1 active=2 runs=3 failures=4 misses=5 cancelled=6");
  EXPECT_EQ(std::format("{}", JobCounts{1, 2, 3}), "runs=1 failures=2 misses=3");
}

TEST(Format, AHistogramGivesItsPercentiles) {
  Histogram times;
  EXPECT_EQ(std::format("{}", times), "none");
  for (int ms = 1; ms <= 100; ++ms) times.add(std::chrono::milliseconds(ms));
  EXPECT_EQ(std::format("{}", times), "p50 50.0 ms, p90 90.0 ms, p99 99.0 ms, max 100 ms, of 100");
}

}  // namespace
}  // namespace crewpool::test
