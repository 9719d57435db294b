#include <format>

#include "fixture.hpp"

namespace crewpool::test {
namespace {

auto instant_logger(Log& log) {
  return [&log](const Job& job) {
    log.add(std::format("{:%dT%R}", std::chrono::floor<std::chrono::minutes>(job.scheduled_for)));
  };
}

Cron in_utc(std::string_view expression) { return {expression, "UTC"}; }

class Schedule : public InVirtualTime {
 protected:
  Jobs& restart(const Cron& cron, const ScheduleOptions& options = {}) {
    jobs.emplace(store, pool, logged());
    jobs->schedule("tick", cron, instant_logger(log), options);
    jobs->start();
    EXPECT_TRUE(jobs->wait_idle(patience));
    return *jobs;
  }
  std::string after_downtime(MissedRuns rule) {
    restart(in_utc("0 * * * *"), {.missed_runs = rule});
    jobs.reset();
    clock.advance(3h + 30min);
    pass(30min, restart(in_utc("0 * * * *"), {.missed_runs = rule}));
    return log.text();
  }

  std::optional<Jobs> jobs;
};

TEST_F(Schedule, DowntimeGivesOneLateRun) {
  EXPECT_EQ(after_downtime(MissedRuns::run_once), "01T03:00 01T04:00");
}

TEST_F(Schedule, DowntimeCanBeSkipped) { EXPECT_EQ(after_downtime(MissedRuns::skip), "01T04:00"); }

TEST_F(Schedule, DowntimeCanBeCaughtUp) {
  EXPECT_EQ(after_downtime(MissedRuns::catch_up), "01T01:00 01T02:00 01T03:00 01T04:00");
}

TEST_F(Schedule, AChangeDuringARunAppliesAfterIt) {
  Jobs old(store, pool);
  old.schedule("tick", in_utc("0 0 * * *"), [&](const Job&) { gate.pass(); });
  old.start();
  ASSERT_TRUE(old.wait_idle(patience));
  clock.advance(24h);
  store.notify("tick");
  gate.await_arrivals();
  restart(in_utc("* * * * *"));
  old.shutdown();
  gate.open();
  ASSERT_TRUE(old.await_termination(patience));
  pass(1min, *jobs);
  EXPECT_EQ(log.text(), "02T00:01");
}

TEST_F(Schedule, BerlinHasOneRunADayAcrossBothClockChanges) {
  using namespace std::chrono;
  for (const sys_days eve : {sys_days(2030y / March / 30), sys_days(2030y / October / 26)}) {
    jobs.reset();
    store.cancel({});
    clock.advance(eve - clock.wall_now());
    restart(Cron("5 2 * * *", "Europe/Berlin"));
    for (int hour = 0; hour < 72; ++hour) pass(1h, *jobs);
  }
  const Strings runs = log.entries();
  ASSERT_EQ(runs.size(), 6U);
  for (std::size_t at = 0; const char* day : {"30", "31", "01", "26", "27", "28"}) {
    EXPECT_TRUE(runs[at++].starts_with(day)) << log.text();
  }
}

TEST_F(Schedule, ReplicasThreeMinutesApartRunEachInstantOnce) {
  ManualClock ahead(start + 3min);
  // With a clock each, a lease has to outlast their difference.
  jobs.emplace(store, pool, JobsOptions{.lease = 1h});
  jobs->schedule("tick", in_utc("* * * * *"), instant_logger(log));
  jobs->start();
  pass(0s, *jobs);
  Jobs other(open_at(ahead), pool, {.lease = 1h});
  other.schedule("tick", in_utc("* * * * *"), instant_logger(log),
                 {.missed_runs = MissedRuns::catch_up});
  other.start();
  for (int minute = 0; minute < 3; ++minute) {
    pass(1min, *jobs);
    ahead.advance(1min);
    ASSERT_TRUE(other.wait_idle(patience));
  }
  EXPECT_EQ(log.text(), "01T00:01 01T00:02 01T00:03 01T00:04 01T00:05 01T00:06");
}

TEST_F(Schedule, AnInstantIsRetriedOnlyUntilTheNext) {
  jobs.emplace(store, pool, logged());
  jobs->schedule("tick", in_utc("0 * * * *"),
                 [&](const Job& job) {
                   instant_logger(log)(job);
                   fail(job);
                 },
                 {.handler = {.first_delay = 40min, .max_delay = 40min}});
  jobs->start();
  for (const auto span : {0min, 60min, 41min, 19min}) pass(span, *jobs);
  EXPECT_EQ(log.text(), "01T01:00 01T01:00 01T02:00");
  EXPECT_EQ(store.list().at(0).last_error, "attempt 1");
}

TEST_F(Schedule, SkippingAnInstantDoesNotForgetItsCrashes) {
  const ScheduleOptions options{.missed_runs = MissedRuns::skip, .handler = {.attempts = 3}};
  restart(in_utc("0 * * * *"), options);
  jobs.reset();
  Session(folder + "/virtual.db").run("UPDATE crewpool_jobs SET attempts = 2, crashes = 3");
  clock.advance(3h + 30min);
  restart(in_utc("0 * * * *"), options);
  EXPECT_EQ(store.list().at(0).attempts, 2);
  pass(30min, *jobs);
  EXPECT_EQ(log.text(), "01T04:00");
  EXPECT_EQ(store.list().at(0).attempts, 0);
}

TEST_F(Schedule, OneWithNoInstantIsDeadUntilItChanges) {
  restart(in_utc("0 0 30 2 *"));
  EXPECT_EQ(store.list().at(0).state, JobState::dead);
  pass(1h, restart(in_utc("0 * * * *"), {.priority = 9}));
  EXPECT_EQ(log.text(), "01T01:00");
  EXPECT_EQ(store.list().at(0).priority, 9);
}

TEST_F(InVirtualTime, BackOffDoublesWithJitter) {
  Jobs jobs(store, pool, logged());
  jobs.handle("a", fail, {.first_delay = 1min, .max_delay = 3min});
  jobs.start();
  jobs.enqueue_all(numbered("a", 20));
  pass(0s, jobs);
  for (const std::chrono::seconds full : {1min, 2min, 3min, 3min}) {
    const std::vector<JobRecord> all = store.list();
    const auto [first, last] = std::ranges::minmax(all, {}, &JobRecord::due);
    EXPECT_GE(*first.due - clock.wall_now(), full / 2);
    EXPECT_LE(*last.due - clock.wall_now(), full);
    EXPECT_LT(first.due, last.due);
    pass(full, jobs);
  }
  EXPECT_EQ(jobs.stats().failed, 100U);
}

TEST_F(InVirtualTime, DelaysAndTimeoutsFollowTheClock) {
  Jobs jobs(store, pool, logged());
  jobs.handle("a", until_stopped(), {.attempts = 1, .timeout = 1h});
  jobs.start();
  jobs.enqueue({.name = "a", .due = 24h}).get();
  pass(24h - 1us, jobs);
  EXPECT_EQ(log.text(), "");
  clock.advance(1us);
  log.await(1);
  pass(1h, jobs);
  EXPECT_EQ(log.text(), "started stopped");
  EXPECT_EQ(store.list().at(0).state, JobState::dead);
}

using Restarting = Durable;

TEST_F(Restarting, AChangedExpressionAppliesAtOnce) {
  for (const char* expression : {"0 0 1 1 *", "* * * * * *"}) {
    Jobs jobs(open(), pool);
    jobs.schedule("tick", in_utc(expression), logger());
    jobs.start();
    ASSERT_TRUE(jobs.wait_idle(patience));
    EXPECT_TRUE(jobs.store().list().at(0).cron->ends_with(expression));
    if (expression[0] == '*') log.await(1);
  }
  EXPECT_EQ(open().list().size(), 1U);
}

TEST_F(Restarting, AnOverdueRunSurvivesAnUnchangedSchedule) {
  for (const bool overdue : {false, true}) {
    const std::string past = on_postgres() ? "'2020-01-01Z'" : "1577836800000000";
    if (overdue) {
      session().run(std::format("UPDATE crewpool_jobs SET due = {0}, scheduled_for = {0}", past));
    }
    Jobs jobs(open(), pool);
    jobs.schedule("tick", in_utc("0 0 1 1 *"), instant_logger(log));
    jobs.start();
    ASSERT_TRUE(jobs.wait_idle(patience));
    EXPECT_EQ(log.text(), overdue ? "01T00:00" : "");
  }
}

}  // namespace
}  // namespace crewpool::test
