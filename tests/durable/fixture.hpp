#pragma once

// Each test gets an empty database: on the server of scripts/postgres_server.py, or else in a file.

#include <crewpool/durable/postgres.hpp>
#include <crewpool/durable/sqlite.hpp>

#include <memory>
#include <string>
#include <vector>

#include "support/support.hpp"

namespace crewpool::test {

using namespace std::chrono_literals;
using namespace durable;

bool on_postgres();

// A user's own connection.
class Session {
 public:
  explicit Session(const std::string& address);
  // The first value of the result, if there is one. Throws std::runtime_error.
  std::string run(const std::string& sql);
  Enqueued enqueue(NewJob job);

 private:
  std::shared_ptr<pg_conn> postgres_;
  std::shared_ptr<sqlite3> sqlite_;
};

class Durable : public testing::Test {
 protected:
  Durable();
  ~Durable() override;

  // With connections of its own, as another process would have.
  Store open(const StoreOptions& options = {}) const;
  Session session() const { return Session(address); }
  JobsOptions logged(JobsOptions options = {}) {
    options.on_error = errors.error_handler();
    return options;
  }
  // A handler that adds its payload to `log`.
  auto logger() {
    return [this](const Job& job) { log.add(job.payload); };
  }
  // A handler that logs "started", and "stopped" once it is asked to stop.
  auto until_stopped() {
    return [this](const Job&, const std::stop_token& stop) {
      log.add("started");
      await_stop(stop);
      log.add("stopped");
    };
  }

  std::string folder;
  std::string address;
  Log log;
  Log errors;
  Gate gate;
  ThreadPool pool{2};
};

// Fails before it connects to anything, unless the tests have a server of their own.
class OnPostgres : public Durable {
 protected:
  void SetUp() override;
};

// On SQLite, whichever back end the others use.
class InVirtualTime : public Durable {
 protected:
  static constexpr std::chrono::sys_days start{std::chrono::year(2030) / 1 / 1};

  Store open_at(ManualClock& on) const { return sqlite(folder + "/virtual.db", {.clock = &on}); }
  void pass(Duration span, Jobs& jobs) {
    clock.advance(span);
    ASSERT_TRUE(jobs.wait_idle(patience));
  }

  ManualClock clock{start};
  Store store = open_at(clock);
};

std::vector<NewJob> numbered(const std::string& name, int count);
std::string all_bytes();
void fail(const Job& job);

}  // namespace crewpool::test
