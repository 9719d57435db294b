// A released version never changes: a later one adds statements that upgrade it.
// docs/durable-operations.md describes the columns. Times are microseconds since 1970.
#include "durable/sqlite/schema.hpp"

#include <array>

#include "durable/backend.hpp"

namespace crewpool::durable::detail::lite {
namespace {

// Without AUTOINCREMENT, the id of a finished job would be given to the next.
constexpr std::array version_1{
    R"(CREATE TABLE crewpool_jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL CHECK (typeof(name) = 'text' AND length(name) BETWEEN 1 AND 200),
  priority INTEGER NOT NULL DEFAULT 0 CHECK (typeof(priority) = 'integer' AND priority BETWEEN -100 AND 100),
  due INTEGER DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000)
    CHECK (due IS NULL OR typeof(due) = 'integer'),
  scheduled_for INTEGER,
  token INTEGER,
  claimed_due INTEGER,
  limited INTEGER NOT NULL DEFAULT 0,
  cancelled INTEGER NOT NULL DEFAULT 0,
  attempts INTEGER NOT NULL DEFAULT 0,
  crashes INTEGER NOT NULL DEFAULT 0,
  failed_at INTEGER,
  cron TEXT,
  replan INTEGER NOT NULL DEFAULT 0,
  unique_key BLOB CHECK (unique_key IS NULL OR (typeof(unique_key) = 'blob' AND length(unique_key) <= 1024)),
  last_error BLOB,
  context BLOB NOT NULL DEFAULT x''
    CHECK (typeof(context) IN ('blob', 'text') AND length(context) <= 16384),
  payload BLOB NOT NULL DEFAULT x''
    CHECK (typeof(payload) IN ('blob', 'text') AND length(payload) <= 1048576)
))",
    "CREATE INDEX crewpool_jobs_queue ON crewpool_jobs (name, priority DESC, due)"
    " WHERE due IS NOT NULL",
    "CREATE UNIQUE INDEX crewpool_jobs_key ON crewpool_jobs (name, unique_key)"
    " WHERE unique_key IS NOT NULL AND due IS NOT NULL",
    "CREATE UNIQUE INDEX crewpool_jobs_cron ON crewpool_jobs (name) WHERE cron IS NOT NULL",
    "CREATE INDEX crewpool_jobs_limited ON crewpool_jobs (name) WHERE limited",
    "CREATE TABLE crewpool_paused (name TEXT PRIMARY KEY NOT NULL)",
    "CREATE TABLE crewpool_schema (version INTEGER NOT NULL)",
    "INSERT INTO crewpool_schema VALUES (1)"};

// PRAGMA user_version belongs to the program that owns the file.
std::int64_t stored_version(Statements& statements) {
  if (statements.run({"SELECT 1 FROM sqlite_schema WHERE name = 'crewpool_schema'"}).empty())
    return 0;
  return statements.run({"SELECT max(version) FROM crewpool_schema"})[0][0].number;
}

}  // namespace

void prepare_schema(Database& database, const StoreOptions& options) {
  const Steady::time_point deadline = deadline_after(options.timeout);
  bool outdated = false;
  database.read(deadline, [&](Statements& statements, Time) {
    outdated = needs_migration(stored_version(statements), options.migrate);
  });
  if (!outdated) return;
  database.write(deadline, [&](Statements& statements, Time) {
    if (!needs_migration(stored_version(statements), true)) return;  // another process was first
    for (const char* sql : version_1) statements.run({sql});
  });
}

}  // namespace crewpool::durable::detail::lite
