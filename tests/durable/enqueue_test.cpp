#include <filesystem>
#include <fstream>

#include "fixture.hpp"
#include "support/process.hpp"

namespace crewpool::test {
namespace {

using Enqueue = Durable;

TEST_F(Enqueue, AJobOutlivesItsProducer) {
  const Enqueued added = Jobs(open(), pool).enqueue({"mail", "hello"}).get();
  EXPECT_TRUE(added.inserted);

  Jobs jobs(open(), pool);
  jobs.handle("mail", [&](const Job& job) {
    EXPECT_EQ(job.id, added.id);
    log.add(job.name + " " + job.payload + " " + std::to_string(job.attempt));
  });
  jobs.start();
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(log.text(), "mail hello 1");
  EXPECT_FALSE(jobs.store().find(added.id));
  EXPECT_GT(jobs.enqueue({"other"}).get().id, added.id);
}

TEST_F(Enqueue, EveryByteValueSurvives) {
  const std::string name = "a'\"$1 @rows é{},";
  Jobs jobs(open(), pool, logged());
  jobs.handle(name,
              [&](const Job& job) {
                log.add(job.payload);
                throw std::runtime_error(job.payload.substr(1));  // what() ends at a NUL
              },
              {.attempts = 1});
  jobs.handle("plain", [](const Job&) {});
  auto added = jobs.enqueue_all(
      {{"plain"}, {.name = name, .payload = all_bytes(), .unique_key = all_bytes()}});
  jobs.start();
  ASSERT_TRUE(jobs.wait_idle(patience));

  EXPECT_EQ(log.entries(), Strings{all_bytes()});
  const std::vector<JobRecord> left = jobs.store().list();
  ASSERT_EQ(left.size(), 1U);
  EXPECT_EQ(left[0].name, name);
  EXPECT_EQ(left[0].unique_key, all_bytes());
  EXPECT_EQ(left[0].last_error, all_bytes().substr(1));
  EXPECT_TRUE(contains(errors.text(), "\\x1b"));
  EXPECT_FALSE(errors.text().contains('\n'));
}

TEST_F(Enqueue, APropagatorCarriesContextToTheHandlerAndNoFurther) {
  ContextLocal<std::string> request;
  const auto current = [&] { return request.get() != nullptr ? *request.get() : ""; };
  const auto extract = [&](const std::string& stored) -> std::shared_ptr<void> {
    if (stored.empty()) return nullptr;
    return std::shared_ptr<ContextLocal<std::string>::Scope>(new auto(request.set(stored)));
  };
  Jobs jobs(open(), pool, {.concurrency = 1, .propagator = {current, extract}});
  jobs.handle("a", [&](const Job&) { log.add(current()); });
  {
    const auto scope = request.set(all_bytes());
    jobs.enqueue_all(
        {{.name = "a", .priority = 3}, {.name = "a", .priority = 2, .context = "given"}});
  }
  jobs.enqueue({.name = "a", .priority = 1}).get();
  session().enqueue({.name = "a", .context = "own"});
  jobs.start();
  EXPECT_EQ(log.await(4), (Strings{all_bytes(), "given", "", "own"}));
}

TEST_F(Enqueue, LimitsRefuseOnlyTheJobBeyondThem) {
  Jobs jobs(open(), pool);
  const auto of = [](std::size_t size) { return std::string(size, 'x'); };
  auto added = jobs.enqueue_all({{.name = of(name_limit),
                                  .payload = of(payload_limit),
                                  .priority = priority_limit,
                                  .unique_key = of(key_limit),
                                  .context = of(context_limit)},
                                 {of(name_limit + 1)},
                                 {"a", of(payload_limit + 1)},
                                 {.name = "a", .unique_key = of(key_limit + 1)},
                                 {.name = "a", .priority = -priority_limit - 1},
                                 {.name = "a", .context = of(context_limit + 1)},
                                 {""},
                                 {"a\nb"},
                                 {.name = "a", .priority = -priority_limit}});
  EXPECT_TRUE(added.front().get().inserted);
  EXPECT_TRUE(added.back().get().inserted);
  for (std::size_t at = 1; const char* cause : {"name has 201", "payload has", "key has",
                                                "priority", "context has", "empty", "control"}) {
    EXPECT_TRUE(throws<std::invalid_argument>([&] { added[at++].get(); }, cause));
  }
  EXPECT_TRUE(throws<std::invalid_argument>([&] { jobs.enqueue({"\xff"}); }, "UTF-8"));
  EXPECT_EQ(jobs.store().list().size(), 2U);
}

TEST_F(Enqueue, ARowThatTheDatabaseRefusesFailsAlone) {
  Jobs jobs(open(), pool, logged());
  session().run(on_postgres()
                    ? "ALTER TABLE crewpool_jobs ADD CONSTRAINT no_sevens CHECK (payload <> '7')"
                    : "CREATE TRIGGER t BEFORE INSERT ON crewpool_jobs WHEN new.payload = x'37'"
                      " BEGIN SELECT RAISE(ABORT, 'no_sevens'); END");
  auto added = jobs.enqueue_all(numbered("a", 20));
  EXPECT_TRUE(throws<StoreError>([&] { added[7].get(); }, "no_sevens"));
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(jobs.store().list().size(), 19U);
  EXPECT_EQ(errors.text(), "");
  jobs.enqueue({"a", "7"});  // nobody reads this one
  EXPECT_TRUE(contains(errors.await(1).at(0), "no_sevens"));
}

TEST_F(Enqueue, AUniqueKeyIsHeldUntilItsJobEnds) {
  Jobs jobs(open(), pool);
  jobs.handle("a", [&](const Job&) { gate.pass(); });
  const NewJob job{.name = "a", .unique_key = ""};
  auto added = jobs.enqueue_all({job, job, {.name = "b", .unique_key = ""}});
  const Enqueued first = added[0].get();
  const Enqueued second = added[1].get();
  EXPECT_TRUE(first.inserted);
  EXPECT_FALSE(second.inserted);
  EXPECT_EQ(second.id, first.id);
  EXPECT_TRUE(added[2].get().inserted);

  jobs.start();
  gate.await_arrivals();
  EXPECT_FALSE(jobs.enqueue(job).get().inserted);
  gate.open();
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_TRUE(jobs.enqueue(job).get().inserted);
}

TEST_F(Enqueue, RacingProducersInsertEachKeyOnce) {
  Jobs one(open(), pool);
  Jobs other(open(), pool);
  std::vector<NewJob> batch = numbered("a", 300);
  for (NewJob& job : batch) job.unique_key = job.payload;
  auto forwards = one.enqueue_all(batch);
  auto backwards = other.enqueue_all({batch.rbegin(), batch.rend()});
  for (std::size_t at = 0; at < batch.size(); ++at) {
    const Enqueued first = forwards[at].get();
    const Enqueued second = backwards[batch.size() - 1 - at].get();
    EXPECT_EQ(first.id, second.id);
    EXPECT_NE(first.inserted, second.inserted);
  }
}

TEST_F(Enqueue, InATransactionItCommitsOrRollsBack) {
  const Store store = open();
  Session own = session();
  own.run("BEGIN");
  own.enqueue({"a", "dropped"});
  own.run("ROLLBACK; BEGIN");
  const Enqueued kept = own.enqueue(
      {.name = "é", .payload = all_bytes(), .due = 1h, .priority = 3, .unique_key = "k"});
  EXPECT_EQ(own.enqueue({.name = "é", .unique_key = "k"}).id, kept.id);
  EXPECT_TRUE(throws<std::invalid_argument>([&] { own.enqueue({""}); }));
  own.run("COMMIT");

  const std::vector<JobRecord> all = store.list();
  ASSERT_EQ(all.size(), 1U);
  EXPECT_EQ(all[0].id, kept.id);
  EXPECT_EQ(all[0].name, "é");
  EXPECT_EQ(all[0].payload, all_bytes());
  EXPECT_EQ(all[0].state, JobState::scheduled);
  EXPECT_EQ(all[0].priority, 3);
}

TEST_F(Enqueue, AKeyWhoseFirstTransactionRollsBackGivesOneJob) {
  Jobs jobs(open(), pool);
  Session first = session();
  first.run("BEGIN");
  first.enqueue({.name = "a", .payload = "first", .unique_key = "k"});
  auto added = jobs.enqueue_all({{.name = "a", .payload = "second", .unique_key = "k"}, {"b"}});
  if (on_postgres()) {  // SQLite has one writer at a time
    EXPECT_TRUE(added[1].get().inserted);
    EXPECT_TRUE(jobs.enqueue({.name = "b", .unique_key = "k"}).get().inserted);
  }
  EXPECT_FALSE(added[0].done());
  first.run("ROLLBACK");
  EXPECT_TRUE(added[0].get().inserted);
  const std::vector<JobRecord> all = jobs.store().list({.name = "a"});
  ASSERT_EQ(all.size(), 1U);
  EXPECT_EQ(all[0].payload, "second");
}

TEST_F(Enqueue, PlainSqlNeedsOnlyAName) {
  Jobs jobs(open(), pool, {.poll_interval = 10ms});
  jobs.handle("a", logger());
  jobs.start();
  session().run("INSERT INTO crewpool_jobs (name, payload) VALUES ('a', 'from SQL')");
  EXPECT_EQ(log.await(1), Strings{"from SQL"});
  EXPECT_THROW(session().run("INSERT INTO crewpool_jobs (name, priority) VALUES ('a', 101)"),
               std::runtime_error);
}

TEST_F(Enqueue, ADatabaseThatDoesNotAnswerGivesBackPressure) {
  Jobs jobs(open(), pool, {.enqueue_capacity = 3, .enqueue_bytes = 10});
  Session blocker = session();
  blocker.run(on_postgres() ? "BEGIN; LOCK crewpool_jobs" : "BEGIN IMMEDIATE");
  auto first = jobs.enqueue({"a", "123456"});
  NewJob large{"a", "123456"};
  EXPECT_FALSE(jobs.try_enqueue(std::move(large)));
  EXPECT_EQ(large.payload, "123456");  // NOLINT(bugprone-use-after-move): that is the promise
  EXPECT_TRUE(jobs.try_enqueue({"a"}));
  EXPECT_TRUE(jobs.try_enqueue({"a"}));
  EXPECT_FALSE(jobs.try_enqueue({"a"}));
  Background waiting([&] { jobs.enqueue_all(numbered("a", 10)).back().get(); });
  EXPECT_FALSE(waiting.returned());
  EXPECT_EQ(jobs.stats().uncommitted, 3U);
  blocker.run("COMMIT");
  waiting.join();
  EXPECT_EQ(jobs.stats().enqueued, 13U);
}

TEST_F(Enqueue, ACancelledFutureDropsItsUnsentJob) {
  open();
  Jobs jobs(open({.timeout = 1s}), pool, logged());
  Session blocker = session();
  blocker.run(on_postgres() ? "BEGIN; LOCK crewpool_jobs" : "BEGIN IMMEDIATE");
  EXPECT_TRUE(jobs.enqueue({"a"}).cancel());
  ASSERT_TRUE(jobs.wait_idle(patience));
  blocker.run("COMMIT");
  EXPECT_TRUE(open().list().empty());
}

TEST_F(Enqueue, TheDestructorGivesUpOnAFailingDatabaseAndSaysSo) {
  open();
  Session blocker = session();
  Future<Enqueued> added;
  {
    Jobs jobs(open({.timeout = 1s}), pool, logged({.lease = 100ms}));
    blocker.run(on_postgres() ? "BEGIN; LOCK crewpool_jobs" : "BEGIN IMMEDIATE");
    added = jobs.enqueue({"a"});
  }
  EXPECT_TRUE(throws<StoreError>([&] { added.get(); }, "destroyed"));
}

Future<bool> enqueue_twice(Jobs& jobs) {
  const NewJob job{"a"};
  co_await jobs.enqueue(job);
  co_return jobs.enqueue(job).get().inserted;
}

TEST_F(Enqueue, ACoroutineThatItResumesMayBlockOnTheNext) {
  Jobs jobs(open(), pool);
  Scheduler scheduler;
  EXPECT_TRUE(enqueue_twice(jobs).with_timeout(scheduler, patience).get());
}

using Opening = Durable;

TEST_F(Opening, ANewerSchemaIsRefused) {
  EXPECT_THROW(open({.migrate = false}), StoreError);
  open();
  open({.migrate = false});
  session().run("UPDATE crewpool_schema SET version = version + 1");
  EXPECT_TRUE(throws<StoreError>([&] { open(); }, "use a newer crewpool"));
  EXPECT_TRUE(throws<StoreError>([&] { session().enqueue({"a"}); }, "use a newer crewpool"));
}

TEST_F(Opening, BadOptionsAreRefused) {
  const Store store = open();
  for (const JobsOptions& options : {JobsOptions{.lease = 1ms},
                                     {.lease = Duration::never()},
                                     {.poll_interval = 0s},
                                     {.concurrency = 0},
                                     {.enqueue_capacity = 0}}) {
    EXPECT_THROW(Jobs(store, pool, options), std::invalid_argument);
  }
  Jobs jobs(store, pool);
  for (const HandlerOptions& options : {HandlerOptions{.attempts = 0},
                                        {.first_delay = -1s},
                                        {.max_delay = -1s},
                                        {.timeout = 0s},
                                        {.concurrency = 0}}) {
    EXPECT_THROW(jobs.handle("a", fail, options), std::invalid_argument);
  }
  EXPECT_THROW(jobs.handle("a", std::function<void(const Job&)>()), std::invalid_argument);
  jobs.handle("a", fail);
  EXPECT_THROW(jobs.handle("a", fail), std::invalid_argument);
  jobs.start();
  EXPECT_TRUE(throws<std::logic_error>([&] { jobs.handle("b", fail); }, "after start()"));
  EXPECT_TRUE(throws<std::logic_error>([&] { jobs.start(); }, "after start()"));
}

#ifndef CREWPOOL_SANITIZED  // the child leaks what it must not close
TEST_F(Opening, AForkedChildLeavesTheConnectionsAlone) {
  std::optional<Jobs> jobs(std::in_place, open(), pool);
  jobs->handle("a", logger());
  jobs->start();
  EXPECT_TRUE(holds_after_fork([&] {
    const bool refused = throws<std::logic_error>([&] { jobs->enqueue({"a"}); }, "fork") &&
                         throws<std::logic_error>([&] { jobs->store().counts(); }, "fork");
    jobs.reset();
    return refused;
  }));
  jobs->enqueue({"a", "after"});
  EXPECT_EQ(log.await(1), Strings{"after"});
  EXPECT_EQ(jobs->stats().store_errors, 0U);
}
#endif

using Sqlite = Durable;

TEST_F(Sqlite, ABadPathNamesItsCause) {
  EXPECT_TRUE(throws<StoreError>([&] { sqlite(folder + "/missing/jobs.db"); }, "No such file"));
  EXPECT_TRUE(throws<StoreError>([&] { sqlite(""); }, "empty"));
  EXPECT_TRUE(throws<StoreError>([&] { sqlite(folder + "/postgresql://me:secret@db/a"); },
                                 "not a connection string"));
  const std::string text(5000, 'x');
  std::ofstream(address) << text;
  EXPECT_TRUE(throws<StoreError>([&] { sqlite(address); }, "not a database"));
  EXPECT_EQ(std::filesystem::file_size(address), text.size());
}

TEST_F(Sqlite, AFileInWalModeStaysSoAndIsCheckpointed) {
  session().run("PRAGMA journal_mode = WAL; CREATE TABLE own (x); PRAGMA user_version = 7");
  Jobs jobs(open(), pool);
  for (int count = 0; count < 20; ++count)
    jobs.enqueue({"a", std::string(payload_limit, 'x')}).get();
  EXPECT_LT(std::filesystem::file_size(address + "-wal"), 5 * payload_limit);
  EXPECT_EQ(session().run("PRAGMA journal_mode"), "wal");
  EXPECT_EQ(session().run("PRAGMA user_version"), "7");
  EXPECT_EQ(session().run("PRAGMA integrity_check"), "ok");
}

using Postgres = OnPostgres;

TEST_F(Postgres, ABadAddressNamesItsCauseAndNoPassword) {
  const std::string rest = address.substr(address.find('@'));
  const std::string server = rest.substr(1, rest.find('/') - 1);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"postgresql://crewpool:hunter2" + rest, "authentication failed"},
      {"postgresql://crewpool:hunter2%zz" + rest, "percent-encoded"},
      {"postgresql://crewpool:x@hunter2" + rest, "%40"},
      {"postgresql://" + server + "/hunter2" + rest, "%2F"},
      {"postgresql://" + server + "hunter2/a", "port"},
      {"postgresql://" + server + "/a?password=x&hunter2", "separator"},
      {"mysql://crewpool:hunter2" + rest, "must start with"},
      {"crewpool:hunter2" + rest, "key=value"},
      {"password=x hunter2=y", "invalid connection option"},
      {address + "_missing", "does not exist"},
      {" \n", "empty"}};
  for (const auto& [url, cause] : cases) {
    EXPECT_TRUE(throws<StoreError>([&] { postgres(url); }, cause));
    EXPECT_FALSE(throws<StoreError>([&] { postgres(url); }, "hunter2")) << url;
  }
  EXPECT_TRUE(postgres(" PostgreSQL" + address.substr(address.find(':')) + "\r\n").list().empty());
}

TEST_F(Postgres, WhatAnAddressLeavesOutComesFromTheEnvironment) {
  Jobs(open(), pool).enqueue({"a"}).get();
  const std::string no_host =
      address.substr(0, address.find('@') + 1) + address.substr(address.rfind('/'));
  EXPECT_EQ(postgres(no_host).list().size(), 1U);
}

TEST_F(Postgres, AnIdThatIsTakenLosesNoJob) {
  Jobs jobs(open(), pool);
  session().run("INSERT INTO crewpool_jobs (id, name) VALUES (1, 'a'), (2, 'b')");
  EXPECT_GT(jobs.enqueue({"a", "new"}).get().id, 2);
  EXPECT_EQ(jobs.store().list().size(), 3U);
}

TEST_F(Postgres, AJobThatIsDueAtInfinityHarmsNothing) {
  Jobs jobs(open(), pool);
  session().run(
      "INSERT INTO crewpool_jobs (name, payload, due) VALUES ('a', 'never', 'infinity'), ('a', "
      "'always', '-infinity')");
  jobs.handle("a", logger());
  jobs.start();
  ASSERT_TRUE(jobs.wait_idle(patience));
  EXPECT_EQ(log.text(), "always");
  EXPECT_EQ(jobs.store().counts().at(0).scheduled, 1U);
}

}  // namespace
}  // namespace crewpool::test
