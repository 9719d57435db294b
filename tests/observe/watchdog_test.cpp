// The watchdog's rules on made-up snapshots, and the watchdog on real pools.

#include <crewpool/crewpool.hpp>

#include <cmath>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "fixture.hpp"
#include "support/support.hpp"

#ifdef __linux__
#include "support/process.hpp"
#endif

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;
using std::invalid_argument;

class Rules : public testing::Test {
 protected:
  // The messages of a check made `later` than the one before.
  std::string check(std::chrono::seconds later) {
    time_ += later;
    std::string messages;
    for (const Alert& alert : rules_.check(pool, time_)) messages += alert.message;
    return messages;
  }

  PoolSnapshot pool{.name = "p", .limits = {1, 1, 10, 60s, false}};

 private:
  WatchdogRules rules_{{.long_task = 5s, .near_full_for = 10s, .no_progress_for = 20s}};
  SteadyTime time_;
};

TEST_F(Rules, ReportEachLongTaskOnce) {
  pool.workers = {{1, RunningTask{.name = "a", .running_for = 4s}}};
  EXPECT_EQ(check(1s), "");
  EXPECT_TRUE(contains(check(1s), R"(pool "p": worker 1 has been running "a" for 5.00 s)"));
  EXPECT_EQ(check(60s), "");
  pool.workers = {{1, RunningTask{.name = "a", .started = SteadyTime(1s)}}};
  EXPECT_EQ(check(60s), "");
  EXPECT_TRUE(contains(check(5s), "has been running"));
}

TEST_F(Rules, ReportAQueueThatStaysNearFullOnceAnEpisode) {
  const auto check_at = [&](std::size_t queued) {
    pool.stats.queued = queued;
    ++pool.stats.completed;
    return check(5s);
  };
  for (int episode = 0; episode < 2; ++episode) {
    for (const std::size_t queued : {8U, 9U, 10U, 8U, 9U, 9U}) EXPECT_EQ(check_at(queued), "");
    EXPECT_TRUE(contains(check_at(9), "the queue of 10 has been near full for 10.0 s"));
    for (const std::size_t queued : {10U, 9U, 10U}) EXPECT_EQ(check_at(queued), "");
  }
}

TEST_F(Rules, ReportAStandstillOnceAnEpisode) {
  pool.stats.queued = 1;
  for (int episode = 0; episode < 2; ++episode, ++pool.stats.completed) {
    EXPECT_EQ(check(60s), "");
    EXPECT_EQ(check(19s), "");
    EXPECT_TRUE(contains(check(1s), "no task has ended for 20.0 s"));
    EXPECT_EQ(check(60s), "");
  }
}

TEST_F(Rules, LeaveAnIdleOrPausedPoolAlone) {
  for (int i = 0; i < 3; ++i) EXPECT_EQ(check(60s), "");
  pool.paused = true;
  pool.stats.queued = 10;
  for (int i = 0; i < 3; ++i) EXPECT_EQ(check(60s), "");
  pool.paused = false;
  EXPECT_EQ(check(60s), "");  // the time that it was paused does not count
}

TEST_F(Rules, KnowAPoolWithoutAQueueIsStuckByItsThreads) {
  pool.limits.queue_capacity = 0;
  for (int i = 0; i < 3; ++i) EXPECT_EQ(check(60s), "");
  pool.stats.active = 1;
  EXPECT_EQ(check(60s), "");
  EXPECT_TRUE(contains(check(60s), "no task has ended"));
}

TEST(Watchdog, ReportsAllThreeTroublesOfAStuckPool) {
  Gate gate;
  Log errors;
  ManualClock clock;
  std::vector<Alert> alerts;
  ThreadPool pool(
      metered({.core_threads = 1, .queue_capacity = 2, .on_error = errors.error_handler()}));
  pool.execute(gate.blocker(), {.name = "stuck"});
  gate.await_arrivals();
  fill(pool, gate);
  const auto note_and_throw = [&](const Alert& alert) {
    alerts.push_back(alert);
    throw std::runtime_error("oops");
  };
  const Watchdog watchdog(pool, {.on_alert = note_and_throw, .long_task = 5min, .clock = &clock});
  clock.advance(10min);
  gate.open();
  pool.wait_idle();
  clock.advance(10min);

  ASSERT_EQ(alerts.size(), 3U);
  EXPECT_EQ(alerts[0].trouble, Trouble::queue_near_full);
  EXPECT_EQ(alerts[1].trouble, Trouble::no_progress);
  EXPECT_EQ(alerts[2].trouble, Trouble::long_task);
  EXPECT_EQ(alerts[2].worker.value().task.value().name, "stuck");
  EXPECT_EQ(errors.text(), "oops oops oops");
}

TEST(Watchdog, TellsTheTasksOfASerialExecutorApart) {
  ThreadPool pool(metered());
  SerialExecutor serial(pool);
  pool.pause();
  auto first = serial.submit([&] { return running_task(pool).started; });
  auto second = serial.submit([&] { return running_task(pool).started; });
  pool.resume();
  EXPECT_LT(first.get(), second.get());
}

TEST(Watchdog, MayBeDestroyedByItsOwnAlert) {
  Gate gate;
  ManualClock clock;
  int alerts = 0;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 1});
  occupy(pool, gate);
  fill(pool, gate);
  std::unique_ptr<Watchdog> watchdog;
  const auto destroy = [&](const Alert&) {
    ++alerts;
    watchdog.reset();
  };
  watchdog =
      std::make_unique<Watchdog>(pool, WatchdogOptions{.on_alert = destroy, .clock = &clock});
  clock.advance(1min);
  gate.open();
  EXPECT_EQ(alerts, 1);
}

TEST(Watchdog, EndsWithItsPool) {
  Log log;
  ManualClock clock;
  auto pool = std::make_unique<ThreadPool>(1);
  const Watchdog watchdog(
      *pool, {.on_alert = [capture = on_destruction(log.adder("ended"))](const Alert&) {},
              .clock = &clock});
  pool.reset();
  clock.advance(1s);
  EXPECT_EQ(log.text(), "ended");
}

#ifdef __linux__

TEST(Watchdog, HasItsWorkerBeforeTheFirstCheck) {
  if (!has_linux_back_end()) GTEST_SKIP() << "threads may have no names";
  ManualClock clock;
  const ThreadPool pool(1);
  const Watchdog watchdog(pool, {.clock = &clock});
  EXPECT_TRUE(gets_thread("watchdog-1"));
}

#endif

TEST(Watchdog, RefusesBadOptions) {
  ThreadPool pool(1);
  const auto refuses = [&](const WatchdogOptions& options, std::string_view part) {
    return throws<invalid_argument>([&] { const Watchdog watchdog(pool, options); }, part);
  };
  EXPECT_TRUE(refuses({.long_task = 1s}, "PoolOptions::metrics"));
  EXPECT_TRUE(refuses({.long_task = 0s}, "long_task"));
  EXPECT_TRUE(refuses({.near_full = 0}, "near_full"));
  EXPECT_TRUE(refuses({.near_full = std::nan("")}, "near_full"));
  EXPECT_TRUE(refuses({.near_full_for = -1s}, "near_full_for"));
  EXPECT_TRUE(refuses({.no_progress_for = 0s}, "no_progress_for"));
  EXPECT_TRUE(refuses({.check_every = 0s}, "check_every"));
}

}  // namespace
}  // namespace crewpool::test
