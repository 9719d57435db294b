#include <algorithm>
#include <list>
#include <set>

#include "fixture.hpp"

namespace crewpool::test {
namespace {

using Running = Durable;

TEST_F(Running, EachJobRunsOnceOverManyReplicas) {
  std::list<Jobs> replicas;
  for (int count = 0; count < 4; ++count) {
    replicas.emplace_back(open(), pool, logged()).handle("a", logger());
    replicas.back().start();
  }
  replicas.front().enqueue_all(numbered("a", 3000));
  log.await(3000);
  replicas.clear();
  const Strings runs = log.entries();
  EXPECT_EQ(runs.size(), 3000U);
  EXPECT_EQ(std::set(runs.begin(), runs.end()).size(), 3000U);
  EXPECT_TRUE(open().list().empty());
  EXPECT_EQ(errors.text(), "");
}

TEST_F(Running, JobsStartByPriorityAndThenByAge) {
  Jobs jobs(open(), pool, {.concurrency = 1});
  jobs.handle("a", logger());
  jobs.handle("b", logger());
  jobs.enqueue_all({{.name = "a", .payload = "low", .priority = -100},
                    {"a", "first"},
                    {"a", "second"},
                    {.name = "b", .payload = "old", .due = std::chrono::system_clock::now() - 1h},
                    {.name = "a", .payload = "later", .due = 1h, .priority = 100},
                    {.name = "b", .payload = "high", .priority = 5}})
      .back()
      .get();
  jobs.start();
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(log.text(), "high old first second low");
}

TEST_F(Running, ABacklogHidesNoOlderJobAndNoLowerPriority) {
  Jobs jobs(open(), pool);
  jobs.handle("a", [&](const Job& job) {
    if (job.payload == "2500")
      jobs.enqueue({.name = "a", .due = std::chrono::system_clock::now() - 1h});
  });
  jobs.enqueue({.name = "a", .priority = -1});
  jobs.enqueue_all(numbered("a", 6000)).back().get();
  jobs.start();
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(jobs.stats().succeeded, 6002U);
}

TEST_F(Running, ADelayedJobStartsOnTimeWithoutAPoll) {
  Jobs jobs(open(), pool, {.poll_interval = Duration::never()});
  jobs.handle("a", [&](const Job& job) {
    log.add(std::chrono::system_clock::now() >= job.scheduled_for ? "due" : "early");
  });
  jobs.start();
  jobs.enqueue({.name = "a", .due = 100ms});
  const std::int64_t last = jobs.enqueue({.name = "a", .due = Duration::never()}).get().id;
  EXPECT_EQ(log.await(1), Strings{"due"});
  EXPECT_EQ(jobs.store().find(last)->state, JobState::scheduled);
}

TEST_F(Running, AReplicaLeavesOtherNamesAlone) {
  Jobs jobs(open(), pool);
  jobs.handle("old", logger());
  jobs.start();
  jobs.enqueue_all({{"new", "new"}, {"Old", "case"}, {"old", "old"}});
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(log.text(), "old");
  EXPECT_EQ(jobs.store().list({.state = JobState::due}).size(), 2U);
}

TEST_F(Running, AFailingJobIsRetriedAndThenKeptDead) {
  Jobs jobs(open(), pool, logged());
  jobs.handle("a", fail, {.attempts = 3, .first_delay = 0s});
  jobs.start();
  const std::int64_t id = jobs.enqueue({"a"}).get().id;
  ASSERT_TRUE(jobs.wait_idle(patience));
  const JobRecord dead = *jobs.store().find(id);
  EXPECT_EQ(dead.state, JobState::dead);
  EXPECT_EQ(dead.attempts, 3);
  EXPECT_EQ(dead.last_error, "attempt 3");
  ASSERT_EQ(errors.entries().size(), 3U);
  EXPECT_TRUE(contains(errors.entries()[2], "attempt 3 of 3, and is dead"));

  EXPECT_EQ(jobs.store().retry({.id = id}), 1U);
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(jobs.stats().failed, 6U);
}

TEST_F(Running, BackOffIsCappedAndNeverInThePast) {
  Jobs jobs(open(), pool, logged());
  jobs.handle("often", fail, {.attempts = 5000});
  jobs.handle("longest", fail, {.first_delay = Duration::never(), .max_delay = Duration::never()});
  session().run(
      "INSERT INTO crewpool_jobs (name, attempts) VALUES ('often', 1000), ('longest', 8)");
  jobs.start();
  ASSERT_TRUE(jobs.wait_idle(patience));
  const std::vector<JobRecord> all = jobs.store().list({.state = JobState::scheduled});
  ASSERT_EQ(all.size(), 2U);
  EXPECT_GT(*all[0].due - *all[0].failed_at, 29min);
  EXPECT_LE(*all[0].due - *all[0].failed_at, 1h);
  EXPECT_GT(*all[1].due - *all[1].failed_at, std::chrono::years(100));
}

TEST_F(Running, ATimeoutStopsTheHandlerAndFailsTheRun) {
  Jobs jobs(open(), pool, logged());
  jobs.handle("a", until_stopped(), {.attempts = 1, .timeout = 10ms});
  jobs.start();
  jobs.enqueue({"a"});
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(jobs.store().list().at(0).last_error, "it timed out");
}

TEST_F(Running, ANamesConcurrencyHoldsOverAllReplicas) {
  ThreadPool wide(8);
  std::atomic<int> inside = 0;
  std::list<Jobs> replicas;
  for (int count = 0; count < 3; ++count) {
    replicas.emplace_back(open(), wide, JobsOptions{.poll_interval = 20ms});
    replicas.back().handle("a",
                           [&](const Job&) {
                             log.add(++inside <= 2 ? "within" : "beyond");
                             gate.pass();
                             --inside;
                           },
                           {.concurrency = 2});
    replicas.back().start();
  }
  replicas.front().enqueue_all(numbered("a", 30)).back().get();
  gate.await_arrivals(2);
  Jobs another(open(), wide);
  another.handle("a", fail, {.concurrency = 2});
  another.start();
  ASSERT_TRUE(another.wait_idle(patience));
  another.shutdown();
  EXPECT_EQ(open().counts().at(0).running, 2U);
  gate.open();
  EXPECT_EQ(log.await(30), Strings(30, "within"));
}

TEST_F(Running, SlowJobsAreNotHoarded) {
  Jobs jobs(open(), pool);
  jobs.handle("quick", [](const Job&) {});
  jobs.handle("slow", [&](const Job&) { gate.pass(); });
  jobs.start();
  jobs.enqueue_all(numbered("quick", 500));
  ASSERT_TRUE(jobs.wait_idle(patience));
  jobs.enqueue_all(numbered("slow", 50));
  gate.await_arrivals(2);
  EXPECT_EQ(jobs.store().counts().at(0).running, 2U);
  gate.open();
}

TEST_F(Running, JobsBehindAnUnexpectedlySlowOneGoToAnotherReplica) {
  Jobs stuck(open(), pool, {.concurrency = 1});
  stuck.handle("a", [&](const Job& job) {
    if (job.payload == "slow") gate.pass();
  });
  stuck.start();
  stuck.enqueue_all(numbered("a", 200));
  ASSERT_TRUE(stuck.wait_idle(patience));
  stuck.enqueue_all({{"a", "slow"}, {"a", "behind"}});
  gate.await_arrivals();

  Jobs other(open(), pool, {.poll_interval = 20ms});
  other.handle("a", [&](const Job& job) { log.add(job.payload + std::to_string(job.attempt)); });
  other.start();
  EXPECT_EQ(log.await(1), Strings{"behind1"});
  gate.open();
}

TEST_F(Running, LargePayloadsAreClaimedAFewAtATime) {
  Jobs jobs(open(), pool, {.concurrency = 1000});
  jobs.handle("a", [](const Job& job) { EXPECT_EQ(job.payload.size(), payload_limit); });
  jobs.enqueue_all(std::vector<NewJob>(24, {"a", std::string(payload_limit, 'x')})).back().get();
  pool.pause();
  jobs.start();
  ASSERT_TRUE(eventually([&] { return jobs.stats().prefetched > 0; }));
  EXPECT_LE(jobs.stats().prefetched, 17U);
  pool.resume();
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(jobs.stats().succeeded, 24U);
}

TEST_F(Running, APoolWithNoQueueOrThatDiscardsLosesNothing) {
  ThreadPool hand_off({.core_threads = 1, .queue_capacity = 0, .when_full = WhenFull::discard});
  Jobs jobs(open(), hand_off, {.concurrency = 4});
  jobs.handle("a", [](const Job&) {});
  jobs.start();
  jobs.enqueue_all(numbered("a", 300));
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(jobs.stats().succeeded, 300U);
}

TEST_F(Running, AnAsyncHandlerHoldsItsJobButNoThread) {
  std::vector<Promise<int>> replies(5);
  Jobs jobs(open(), pool, logged({.concurrency = 5}));
  jobs.handle("a",
              [&](const Job& job) -> Future<void> {
                Future<int> reply = replies.at(std::stoul(job.payload)).get_future();
                log.add("waits");
                co_await std::move(reply);
                log.add(job.payload);
              },
              {.attempts = 1});
  jobs.start();
  jobs.enqueue_all(numbered("a", 5));
  log.await(5);
  EXPECT_EQ(jobs.store().counts().at(0).running, 5U);
  std::exception_ptr error = std::make_exception_ptr(std::runtime_error("no reply"));
  replies[3].set_exception(std::move(error));
  replies.pop_back();  // a broken promise is a failure too
  for (Promise<int>& reply : replies) reply.set_value(1);
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(jobs.stats().succeeded, 3U);
  const std::vector<JobRecord> dead = jobs.store().list({.state = JobState::dead});
  ASSERT_EQ(dead.size(), 2U);
  EXPECT_EQ(dead[0].last_error, "no reply");
}

TEST_F(Running, AStopCancelsAnAsyncHandlerAndWaitsForItsBody) {
  Jobs jobs(open(), pool, logged());
  jobs.handle("a", [&](const Job& job) -> Future<void> {
    co_await pool.submit([&](const std::stop_token& stop) {
      log.add("started");
      await_stop(stop);
      gate.pass();
      log.add(job.payload);
    });
  });
  jobs.start();
  const std::int64_t id = jobs.enqueue({"a", "still alive"}).get().id;
  log.await(1);
  jobs.shutdown_now();
  gate.await_arrivals();
  EXPECT_FALSE(jobs.await_termination(50ms));
  gate.open();
  ASSERT_TRUE(jobs.await_termination(patience));
  EXPECT_EQ(log.text(), "started still alive");
  EXPECT_EQ(jobs.store().find(id)->attempts, 0);
}

TEST_F(Running, AReplicaThatLostItsLeaseIsStoppedAndWritesNothing) {
  Jobs jobs(open(), pool, logged({.lease = 1s}));
  jobs.handle("a", until_stopped());
  jobs.start();
  const std::int64_t id = jobs.enqueue({"a"}).get().id;
  log.await(1);
  session().run(std::string("BEGIN ") + (on_postgres() ? "ISOLATION LEVEL READ COMMITTED" : "") +
                "; UPDATE crewpool_jobs SET token = 1, attempts = 7, name = 'taken'; COMMIT");
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(log.text(), "started stopped");
  EXPECT_EQ(jobs.store().find(id)->attempts, 7);
  EXPECT_EQ(jobs.stats().leases_lost, 1U);
}

TEST_F(Running, AHandlerIsStoppedWhenItsLeaseCannotBeRenewed) {
  Jobs jobs(open(), pool, logged({.lease = 1s}));
  jobs.handle("a", until_stopped());
  jobs.start();
  jobs.enqueue({"a"});
  log.await(1);
  Session blocker = session();
  blocker.run(on_postgres() ? "BEGIN; LOCK crewpool_jobs" : "BEGIN IMMEDIATE");
  EXPECT_EQ(log.await(2).back(), "stopped");
  EXPECT_TRUE(contains(errors.await(1).at(0), "lock"));
  blocker.run("COMMIT");
  EXPECT_EQ(log.await(3).back(), "started");
  jobs.shutdown_now();
}

// A job that crashed twice runs alone, so it has to wait for the handlers before it.
TEST_F(Running, ASuspectDoesNotStallAReplicaBehindALongJob) {
  Jobs jobs(open(), pool, logged({.lease = 500ms, .poll_interval = 20ms}));
  jobs.handle("long", [&](const Job&) { gate.pass(); });
  jobs.handle("a", logger());
  jobs.start();
  jobs.enqueue({"long"});
  gate.await_arrivals();
  session().run(
      "INSERT INTO crewpool_jobs (name, payload, crashes, priority) VALUES ('a', 'suspect', 2, 1)");
  jobs.enqueue({"a", "innocent"});
  EXPECT_EQ(log.await(1), Strings{"innocent"});
  gate.open();
  EXPECT_EQ(log.await(2).back(), "suspect");
}

}  // namespace
}  // namespace crewpool::test
