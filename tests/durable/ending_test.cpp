// How a replica ends, and what an operator does to one that runs.
#include "fixture.hpp"

namespace crewpool::test {
namespace {

using Ending = Durable;

TEST_F(Ending, ShutdownFinishesWhatRunsAndGivesBackTheRest) {
  Jobs jobs(open(), pool, {.concurrency = 6});
  jobs.handle("a",
              [&](const Job&) {
                gate.pass();
                jobs.enqueue({"follow-up"});
              },
              {.attempts = 1});
  jobs.enqueue_all(numbered("a", 10)).back().get();
  jobs.start();
  gate.await_arrivals(2);
  EXPECT_FALSE(jobs.await_termination(0s));
  jobs.shutdown();
  EXPECT_TRUE(eventually([&] { return jobs.store().counts().at(0).due == 8; }));
  EXPECT_FALSE(jobs.await_termination(0s));
  gate.open();
  ASSERT_TRUE(jobs.await_termination(patience));
  EXPECT_EQ(jobs.store().list({.name = "follow-up"}).size(), 2U);
  EXPECT_EQ(session().run("SELECT count(*) FROM crewpool_jobs WHERE name = 'a' AND attempts + "
                          "crashes = 0 AND token IS NULL"),
            "8");
}

TEST_F(Ending, ShutdownNowStopsHandlersAtNoCostInAttempts) {
  Jobs jobs(open(), pool, logged());
  jobs.handle("a", until_stopped(), {.attempts = 1});
  jobs.start();
  jobs.enqueue({"a"});
  log.await(1);
  jobs.shutdown_now();
  ASSERT_TRUE(jobs.await_termination(patience));
  const JobRecord job = jobs.store().list().at(0);
  EXPECT_EQ(job.state, JobState::due);
  EXPECT_EQ(job.attempts, 0);
  EXPECT_EQ(errors.text(), "");
}

TEST_F(Ending, ItDoesNotWaitForAPausedPool) {
  pool.pause();
  {
    Jobs jobs(open(), pool);
    jobs.handle("a", logger());
    jobs.start();
    jobs.enqueue({"a"});
    ASSERT_TRUE(eventually([&] { return jobs.stats().prefetched == 1; }));
  }
  pool.resume();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "");
  EXPECT_EQ(open().list().at(0).state, JobState::due);
}

TEST_F(Ending, APoolThatIsShutDownGetsNoMoreJobs) {
  Jobs jobs(open(), pool);
  jobs.handle("a", logger());
  jobs.start();
  pool.shutdown();
  jobs.enqueue({"a"});
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(jobs.store().list().at(0).state, JobState::due);
}

TEST_F(Ending, AHandlerMayDestroyItsJobsButNotWaitForIt) {
  auto jobs = std::make_unique<Jobs>(open(), pool);
  jobs->handle("a", [&, last = on_destruction(log.adder("gone"))](const Job&) {
    gate.pass();
    EXPECT_THROW(jobs->wait_idle(), std::logic_error);
    EXPECT_THROW(jobs->await_termination(1s), std::logic_error);
    jobs.reset();
  });
  jobs->start();
  jobs->enqueue({"a"});
  gate.open();
  log.await(1);
  EXPECT_TRUE(open().list().empty());
}

Future<void> enqueue_and_end(Store store, ThreadPool& pool, JobsOptions options, Gate& gate) {
  Jobs jobs(store, pool, std::move(options));
  jobs.handle("a", fail, {.attempts = 1});
  jobs.start();
  gate.await_arrivals();
  NewJob job{"b"};
  co_await jobs.enqueue(std::move(job));
}

// The coroutine ends on the thread that settles the enqueue, while `on_error` runs on another.
TEST_F(Ending, ACoroutineMayOwnItsJobs) {
  const Store store = open();
  session().run("INSERT INTO crewpool_jobs (name, attempts, crashes) VALUES ('a', 1, 2)");
  Session blocker = session();
  JobsOptions options{.on_error = [&, text = std::string(100, 'x')](const std::exception_ptr&) {
    blocker.run(on_postgres() ? "BEGIN; LOCK crewpool_jobs" : "BEGIN IMMEDIATE");
    gate.pass();
    log.add(text);
  }};
  Future<void> ended = enqueue_and_end(store, pool, std::move(options), gate);
  blocker.run("COMMIT");
  ended.get();
  gate.open();
  EXPECT_EQ(log.await(1), Strings{std::string(100, 'x')});
  EXPECT_EQ(store.list({.name = "b"}).size(), 1U);
}

Future<void> pass_after(Future<Enqueued> added, Gate& gate) {
  co_await std::move(added);
  gate.pass();
}

// Or a pool could end before a coroutine that awaits one of them has been handed back to it.
TEST_F(Ending, TerminationWaitsUntilTheFuturesOfACommitHaveSettled) {
  Jobs jobs(open(), pool);
  Session blocker = session();
  blocker.run(on_postgres() ? "BEGIN; LOCK crewpool_jobs" : "BEGIN IMMEDIATE");
  auto added = jobs.enqueue_all(numbered("a", 2));
  const Future<void> first = pass_after(std::move(added[0]), gate);
  blocker.run("COMMIT");
  gate.await_arrivals();
  jobs.shutdown();
  EXPECT_FALSE(jobs.await_termination(0s));
  gate.open();
  ASSERT_TRUE(jobs.await_termination(patience));
  EXPECT_TRUE(added[1].done());
}

TEST_F(Ending, ShutdownWithinLetsAHandlerUseTheOtherParts) {
  ThreadPool other(1);
  Scheduler scheduler;
  Promise<void> reply;
  Jobs jobs(open(), pool, logged({.concurrency = 1}));
  jobs.handle("a", [&](const Job&) -> Future<void> {
    log.add("waits");
    co_await reply.get_future();
    co_await other.submit(log.adder("task"));
    co_await sleep_for(scheduler, 1ms);
    NewJob next{"a", "follow-up"};
    co_await jobs.enqueue(std::move(next));
    log.add("ended");
  });
  jobs.start();
  jobs.enqueue({"a"});
  log.await(1);
  Background ending([&] { EXPECT_TRUE(shutdown_within(patience, pool, jobs, other, scheduler)); });
  EXPECT_TRUE(eventually([&] { return other.state() != RunState::running; }));
  reply.set_value();
  ending.join();
  EXPECT_EQ(log.text(), "waits task ended");
  const std::vector<JobRecord> left = jobs.store().list();
  ASSERT_EQ(left.size(), 1U);
  EXPECT_EQ(left[0].payload, "follow-up");
  EXPECT_EQ(errors.text(), "");
}

TEST_F(Ending, AHandlerThatTheEndOfABudgetCutsShortLosesNoAttempt) {
  ThreadPool other(1);
  other.pause();
  Jobs jobs(open(), pool, logged());
  jobs.handle("a",
              [&](const Job&) {
                other
                    .submit([&](const std::stop_token& stop) {
                      await_stop(stop);
                      throw std::runtime_error("stopped");
                    })
                    .get();
              },
              {.attempts = 1});
  jobs.start();
  jobs.enqueue({"a"});
  ASSERT_TRUE(eventually([&] { return other.stats().queued == 1; }));
  shutdown_within(0s, other, pool, jobs);
  ASSERT_TRUE(jobs.await_termination(patience));
  ASSERT_TRUE(pool.await_termination(patience) && other.await_termination(patience));
  EXPECT_EQ(jobs.store().list().at(0).state, JobState::due);
  EXPECT_EQ(errors.text(), "");
}

TEST_F(Ending, AfterABudgetThatRanOutTheDestructorDoesNotWait) {
  {
    Jobs jobs(open(), pool);
    jobs.handle("a", [&, last = on_destruction(log.adder("gone"))](const Job&) { gate.pass(); });
    jobs.start();
    jobs.enqueue({"a"});
    gate.await_arrivals();
    EXPECT_FALSE(shutdown_within(0s, jobs, pool));
  }
  gate.open();
  log.await(1);
  ASSERT_TRUE(pool.await_termination(patience));
  EXPECT_TRUE(open().list().empty());
}

using Operating = Durable;

TEST_F(Operating, CancellingDeletesAWaitingJobAndStopsARunningOne) {
  Jobs jobs(open(), pool, logged());
  jobs.handle("a", until_stopped());
  jobs.start();
  jobs.enqueue_all({{.name = "a", .unique_key = "k"}, {.name = "a", .due = 1h}, {"b"}});
  log.await(1);
  EXPECT_EQ(jobs.store().cancel({.name = "a"}), 2U);
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(log.text(), "started stopped");
  EXPECT_EQ(jobs.store().list().size(), 1U);
  EXPECT_EQ(errors.text(), "");
}

TEST_F(Operating, APausedNameWaits) {
  Jobs jobs(open(), pool, {.poll_interval = Duration::never()});
  jobs.handle("a", logger());
  jobs.handle("b", logger());
  open().pause("a");
  jobs.start();
  jobs.enqueue_all({{"a", "a"}, {"b", "b"}});
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(log.text(), "b");
  EXPECT_TRUE(jobs.store().counts().at(0).paused);
  jobs.store().resume("a");
  EXPECT_EQ(log.await(2).back(), "a");
}

TEST_F(Operating, RetryKeepsKeysUniqueAndPruneTakesOnlyTheDead) {
  Jobs jobs(open(), pool, logged());
  jobs.handle("a", fail, {.attempts = 1});
  jobs.start();
  for (const char* key : {"twice", "twice", "taken"}) {
    EXPECT_TRUE(jobs.enqueue({.name = "a", .unique_key = key}).get().inserted);
    ASSERT_TRUE(jobs.wait_idle(patience));
  }
  jobs.shutdown();
  jobs.enqueue({.name = "a", .unique_key = "taken"}).get();
  const Store& store = jobs.store();
  EXPECT_EQ(store.retry({}), 1U);
  EXPECT_EQ(store.prune(1h), 0U);
  EXPECT_EQ(store.prune(Duration::never()), 0U);
  EXPECT_EQ(store.prune(0s), 2U);
  EXPECT_EQ(store.list().size(), 2U);
}

TEST_F(Operating, RequestsCoverMoreJobsThanOneTransactionTakes) {
  Jobs jobs(open(), pool);
  jobs.enqueue({"b"});
  jobs.enqueue_all(numbered("a", 4500)).back().get();
  const Store& store = jobs.store();
  EXPECT_EQ(store.counts().at(0).due, 4500U);
  const std::vector<JobRecord> page = store.list({.name = "a"}, 10);
  EXPECT_EQ(store.list({.name = "a"}, 1, page.back().id).at(0).payload, "10");
  EXPECT_EQ(store.cancel({.name = "a", .state = JobState::due}), 4500U);
  EXPECT_EQ(store.list().size(), 1U);
}

using Notifying = OnPostgres;

TEST_F(Notifying, AReplicaHearsOfAnotherStoresJobsWithoutAPoll) {
  Jobs replica(open(), pool, {.poll_interval = Duration::never()});
  replica.handle("a", logger());
  replica.start();
  Jobs producer(open(), pool);
  for (std::size_t count = 1; count <= 3; ++count) {
    ASSERT_TRUE(replica.wait_idle(patience));
    producer.enqueue({"a"});
    log.await(count);
  }
  ASSERT_TRUE(replica.wait_idle(patience));
  session().run(
      "INSERT INTO crewpool_jobs (name, payload) VALUES ('a', 'SQL'); NOTIFY crewpool_jobs");
  EXPECT_EQ(log.await(4).back(), "SQL");
}

}  // namespace
}  // namespace crewpool::test
