// Cron jobs on a scheduler, through changes of offset and steps of the clock.

#include <crewpool/cron.hpp>

#include <chrono>
#include <string>

#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono;

// Runs one job in Amsterdam from midnight UTC, and logs each start as hours:minutes since then.
struct CronJob {
  CronJob(sys_days from, const char* expression) : clock(from) {
    handle = scheduler.schedule(Cron(expression, "Europe/Amsterdam"), [this, from] {
      const auto since = clock.wall_now() - from;
      log.add(std::to_string(since / 1h) + ":" + std::to_string(since % 1h / 1min));
    });
  }

  Log log;
  ManualClock clock;
  Scheduler scheduler{{.clock = &clock}};
  ScheduledFuture<void> handle;
};

TEST(CronJob, AtASkippedLocalTimeRunsAtTheFirstInstantAfterIt) {
  CronJob job(2024y / March / 30, "0 30 2 * * *");
  job.clock.advance(72h);
  EXPECT_EQ(job.log.text(), "1:30 25:0 48:30");
}

TEST(CronJob, AtARepeatedLocalTimeRunsOnce) {
  CronJob job(2024y / October / 26, "30 2 * * *");
  job.clock.advance(72h);
  EXPECT_EQ(job.log.text(), "0:30 24:30 49:30");
}

TEST(CronJob, ForEveryHourFollowsRealTimeThroughARepeatedHour) {
  CronJob job(2024y / October / 27, "30 * * * *");
  job.clock.advance(3h);
  EXPECT_EQ(job.log.text(), "0:30 1:30 2:30");
}

TEST(CronJob, RunsOnceAfterAStepForwardAndCountsTheRest) {
  CronJob job(2024y / January / 1, "@hourly");
  job.clock.step_wall(5h + 10min);
  job.clock.advance(1h);
  EXPECT_EQ(job.log.text(), "5:10 6:0");
  EXPECT_EQ(job.handle.counts().misses, 4U);
}

TEST(CronJob, NeitherRepeatsNorRunsEarlyAfterAStepBack) {
  CronJob job(2024y / January / 1, "@hourly");
  job.clock.advance(90min);
  job.clock.step_wall(-1h);
  EXPECT_EQ(job.handle.remaining(), 90min);
  job.clock.advance(90min);
  EXPECT_EQ(job.log.text(), "1:0 2:0");
}

TEST(CronJob, OnAnImpossibleDateEndsAtOnceWithNoError) {
  CronJob job(2024y / January / 1, "0 0 0 30 2 *");
  ASSERT_TRUE(job.handle.done());
  EXPECT_NO_THROW(job.handle.get());
  EXPECT_EQ(job.scheduler.stats().pending, 0U);
}

TEST(CronJob, EndsWithItsLastYear) {
  CronJob job(2024y / December / 30, "0 0 12 * * ? 2024");
  job.clock.advance(96h);
  EXPECT_EQ(job.log.text(), "11:0 35:0");
  EXPECT_TRUE(job.handle.done());
}

// Here, since only this program is sure to have time zones.
TEST(ZonedTime, IsADeadlineOnTheWallClock) {
  const sys_days day = 2024y / July / 1;
  const zoned_time noon("Asia/Tokyo", local_days(2024y / July / 1) + 12h);
  ManualClock clock(day);
  Scheduler scheduler({.clock = &clock});
  auto job = scheduler.schedule_at(noon, [&] { return scheduler.wall_now(); }, {.name = "noon"});
  EXPECT_TRUE(job.next_due() == day + 3h);
  EXPECT_TRUE(job.reschedule_at(zoned_time("Europe/Rome", noon.get_local_time() + 1ms)));
  clock.advance(24h);
  EXPECT_TRUE(job.get() == day + 10h + 1ms);
}

TEST(CronJob, SurvivesAStepToTheEndOfTime) {
  CronJob job(2024y / January / 1, "@yearly");
  job.clock.step_wall(hours::max());
  job.clock.advance(24h);
  EXPECT_EQ(job.handle.counts().runs, 1U);
  EXPECT_FALSE(job.handle.done());
}

}  // namespace
}  // namespace crewpool::test
