// Durable jobs, with default options and two threads. The driver starts the PostgreSQL server.
#include <crewpool/durable/postgres.hpp>
#include <crewpool/durable/sqlite.hpp>

#include <libpq-fe.h>
#include <sqlite3.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <latch>
#include <list>
#include <thread>

#include "harness/contender.hpp"

namespace {

using namespace std::chrono_literals;
using namespace bench;
namespace durable = crewpool::durable;

constexpr std::size_t job_count = 100'000;

class Postgres {
 public:
  durable::Store open() const { return durable::postgres(url_); }
  void run(const std::string& sql) const {
    PGresult* result = PQexec(connection_.get(), sql.c_str());
    const bool failed = PQresultStatus(result) == PGRES_FATAL_ERROR;
    PQclear(result);
    require(!failed, PQerrorMessage(connection_.get()));
  }
  void clear() const { run("TRUNCATE crewpool_jobs"); }
  void fill(std::string_view name, std::size_t count, bool later) const {
    run(std::format(
        "INSERT INTO crewpool_jobs (name, priority, due) SELECT '{}', {}, now() + '{} days'"
        " FROM generate_series(1, {}); CHECKPOINT",
        name, int{later}, int{later}, count));
  }

 private:
  static std::string url() {
    const char* given =
        std::getenv("CREWPOOL_POSTGRES");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    require(given != nullptr, "CREWPOOL_POSTGRES is not set");
    return given;
  }

  std::string url_ = url();
  durable::Store migrated_ = open();
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{PQconnectdb(url_.c_str()), PQfinish};
};

template <bool Wal>
class Sqlite {
 public:
  Sqlite() {
    require(mkdtemp(folder_.data()) != nullptr, "cannot make a temporary folder");
    open();
    if (Wal) run("PRAGMA journal_mode = WAL");
  }
  Sqlite(const Sqlite&) = delete;
  ~Sqlite() { std::filesystem::remove_all(folder_); }

  durable::Store open() const { return durable::sqlite(folder_ + "/jobs.db"); }
  void clear() const { run("DELETE FROM crewpool_jobs"); }
  void fill(std::string_view name, std::size_t count, bool later) const {
    run(
        std::format("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {})"
                    " INSERT INTO crewpool_jobs (name, priority, due)"
                    " SELECT '{}', {}, unixepoch('now', '{} days') * 1000000 FROM n",
                    count, name, int{later}, int{later}));
  }

 private:
  void run(const std::string& sql) const {
    sqlite3* connection = nullptr;
    sqlite3_open((folder_ + "/jobs.db").c_str(), &connection);
    const int code = sqlite3_exec(connection, sql.c_str(), nullptr, nullptr, nullptr);
    sqlite3_close(connection);
    require(code == SQLITE_OK, sqlite3_errstr(code));
  }

  std::string folder_ = std::filesystem::temp_directory_path() / "crewpool-bench-XXXXXX";
};

durable::NewJob job_number(std::size_t id) { return {"job", std::format("{{\"id\":{}}}", id)}; }

double enqueue(const auto& database, std::size_t count) {
  crewpool::ThreadPool pool(2);
  durable::Jobs jobs(database.open(), pool);
  const Stopwatch watch;
  for (std::size_t sent = 0; sent < count;) {
    std::vector<durable::NewJob> batch;
    while (batch.size() < 1000) batch.push_back(job_number(sent++));
    for (auto& each : jobs.enqueue_all(std::move(batch)))
      require(each.get().inserted, "not inserted");
  }
  return watch.wall_per(count);
}

// From before they connect until `count` jobs have run and every outcome is stored. Each replica
// has its own pool and connections.
double drain(const auto& database, std::size_t count, int replica_count = 1,
             bool leaves_some = false) {
  std::atomic<std::size_t> runs = 0;
  std::latch enough(1);
  std::list<crewpool::ThreadPool> pools;
  std::list<durable::Jobs> replicas;
  const Stopwatch watch;
  for (int made = 0; made < replica_count; ++made) {
    durable::Jobs& jobs = replicas.emplace_back(database.open(), pools.emplace_back(2));
    jobs.handle("job", [&](const durable::Job&) {
      if (++runs == count) enough.count_down();
    });
  }
  for (durable::Jobs& jobs : replicas) jobs.start();
  enough.wait();
  for (durable::Jobs& jobs : replicas) jobs.shutdown();
  for (durable::Jobs& jobs : replicas)
    require(jobs.await_termination(30s), "outcomes were not stored");
  const double time = watch.wall_per(runs);
  require(
      leaves_some ||
          (runs == count &&
           database.open().list({.name = "job", .state = durable::JobState::running}, 1).empty()),
      "a job ran twice, or was left");
  return time;
}

Figures throughput(const auto& database) {
  Figures figures;
  for (const std::size_t count : {job_count / 10, job_count}) {  // the first warms up
    database.clear();
    figures["enqueue"] = enqueue(database, count);
    figures["drain"] = drain(database, count);
  }
  return figures;
}

// With separate stores, the producer's hint has to go through the database.
Figures latency(const durable::Store& producer_store, const durable::Store& replica_store) {
  crewpool::ThreadPool pool(2);
  crewpool::Promise<Clock::time_point> started;
  durable::Jobs producer(producer_store, pool);
  durable::Jobs replica(replica_store, pool);
  replica.handle("job",
                 [&](const durable::Job&) { auto(std::move(started)).set_value(Clock::now()); });
  replica.start();
  std::vector<double> waits;
  for (std::size_t id = 0; id < 400; ++id) {
    std::this_thread::sleep_for(10ms);
    started = {};
    crewpool::Future<Clock::time_point> start_time = started.get_future();
    const Clock::time_point sent = Clock::now();
    producer.enqueue(job_number(id)).get();
    const Nanoseconds wait = start_time.get() - sent;
    if (id >= 100) waits.push_back(wait.count());
  }
  return {{"median", quantile(waits, 0.5)}, {"p99", quantile(waits, 0.99)}};
}

template <class Database>
Figures in_a_file() {
  const Database database;
  Figures figures = throughput(database);
  const durable::Store store = database.open();
  figures["latency"] = latency(store, store)["median"];
  return figures;
}

double enqueue_and_drain(const auto& database, int replica_count = 1) {
  enqueue(database, job_count);
  return drain(database, job_count, replica_count);
}

template <class Database>
Figures replicas() {
  const Database database;
  Figures figures;
  for (const int count : {1, 2, 4, 8}) {
    database.clear();
    figures[std::to_string(count)] = enqueue_and_drain(database, count);
  }
  return figures;
}

// The jobs that are due later have a higher priority, so they come first in the index.
template <class Database>
Figures crowded() {
  const Database database;
  Figures figures{{"empty", enqueue_and_drain(database)}};
  for (const bool later : {true, false}) {
    database.clear();
    database.fill(later ? "job" : "another", 1'000'000, later);
    figures[later ? "future" : "other-names"] = enqueue_and_drain(database);
  }
  return figures;
}

template <class Database>
Figures backlog() {
  alarm(900);  // filling it takes longer than the harness waits
  const Database database;
  Figures figures{{"empty", enqueue_and_drain(database)}};
  database.clear();
  database.fill("job", 10'000'000, false);
  figures["ten-million"] = drain(database, 5 * job_count, 1, true);
  return figures;
}

// An open snapshot keeps every row that is finished after it.
Figures old_snapshot() {
  const Postgres database;
  database.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  Figures figures{{"first", enqueue_and_drain(database)}};
  for (int round = 2; round <= 5; ++round) figures["fifth"] = enqueue_and_drain(database);
  return figures;
}

Figures latency_between_stores() {
  const Postgres database;
  return latency(database.open(), database.open());
}

}  // namespace

int main(int argc, char** argv) {
  return contender_main(argc, argv,
                        {{{"durable", [] { return throughput(Postgres()); }},
                          {"durable-latency", latency_between_stores},
                          {"durable-sqlite", in_a_file<Sqlite<false>>},
                          {"durable-sqlite-wal", in_a_file<Sqlite<true>>},
                          {"durable-replicas", replicas<Postgres>},
                          {"durable-replicas-sqlite", replicas<Sqlite<false>>},
                          {"durable-crowded", crowded<Postgres>},
                          {"durable-crowded-sqlite", crowded<Sqlite<false>>},
                          {"durable-backlog", backlog<Postgres>},
                          {"durable-backlog-sqlite", backlog<Sqlite<false>>},
                          {"durable-snapshot", old_snapshot}}});
}
