#include <crewpool/durable/sqlite.hpp>

#include <stdexcept>
#include <utility>

#include "durable/backend.hpp"
#include "durable/insert_one.hpp"
#include "durable/sqlite/claim_jobs.hpp"
#include "durable/sqlite/database.hpp"
#include "durable/sqlite/schema.hpp"
#include "durable/text.hpp"

namespace crewpool::durable {
namespace detail::lite {
namespace {

class SqliteBackend final : public Backend {
 public:
  SqliteBackend(const std::string& path, const StoreOptions& options)
      : Backend(options), database_(path, options) {
    prepare_schema(database_, options);
  }

  std::vector<Rows> transact(std::span<const Statement> statements,
                             Steady::time_point deadline) override {
    return exchange({statements.begin(), statements.end()}, std::nullopt, deadline).written;
  }

  Rows query(const Statement& statement) override {
    Rows rows;
    database_.read(default_deadline(),
                   [&](Statements& statements, Time) { rows = statements.run(statement); });
    return rows;
  }

  std::vector<std::optional<Enqueued>> insert(std::span<Insertion* const> jobs) override {
    std::vector<std::optional<Enqueued>> results;
    database_.write(default_deadline(), [&](Statements& statements, Time now) {
      const RunStatement run = std::bind_front(&Statements::run, &statements);
      for (const Insertion* job : jobs) results.emplace_back(insert_one(run, *job, now));
    });
    return results;
  }

  ExchangeResult exchange(std::vector<Statement> writes, const std::optional<ClaimRequest>& claim,
                          Steady::time_point deadline) override {
    ExchangeResult result;
    database_.write(deadline, [&](Statements& statements, Time now) {
      for (const Statement& each : writes) result.written.push_back(statements.run(each));
      result.now = now;
      if (claim) claim_jobs(statements, *claim, result);
    });
    return result;
  }

  bool is_concurrent() const override { return false; }

 private:
  Database database_;
};

}  // namespace
}  // namespace detail::lite

Store sqlite(const std::string& path, const StoreOptions& options) {
  // SQLite takes an empty path for a temporary database, which would quietly lose every job.
  if (path.empty() || path.contains('\0')) {
    throw StoreError("crewpool: the path of an SQLite file cannot be empty or hold a NUL");
  }
  if (detail::may_hold_password(path)) {
    throw StoreError("crewpool: expected the path of an SQLite file, not a connection string");
  }
  return detail::make_store(std::make_unique<detail::lite::SqliteBackend>(path, options));
}

Enqueued enqueue(sqlite3* connection, NewJob job) {
  if (connection == nullptr) throw std::invalid_argument("crewpool: the connection is null");
  const auto now = std::chrono::floor<detail::Micros>(std::chrono::system_clock::now());
  detail::lite::Statements statements(connection, "SQLite");
  return detail::enqueue_through(std::bind_front(&detail::lite::Statements::run, &statements),
                                 std::move(job), std::to_string(now.time_since_epoch().count()));
}

}  // namespace crewpool::durable
