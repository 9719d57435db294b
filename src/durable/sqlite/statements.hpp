// Runs Statements on one SQLite connection, and keeps them prepared.
#pragma once

#include <sqlite3.h>

#include <map>
#include <memory>
#include <span>
#include <string>

#include "durable/sql.hpp"

namespace crewpool::durable::detail::lite {

// Throws the connection's last error, after `subject`.
[[noreturn]] void throw_error(sqlite3* connection, const std::string& subject);

// Not thread-safe. It must be destroyed before its connection is closed.
class Statements {
 public:
  // `subject` names the database in errors.
  Statements(sqlite3* connection, std::string subject)
      : connection_(connection), subject_(std::move(subject)) {}

  Rows run(const Statement& statement);

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* prepared) const { sqlite3_finalize(prepared); }
  };

  sqlite3_stmt* prepare(const Statement& statement);
  void step(sqlite3_stmt* prepared, std::span<const Parameter> values, Rows& rows);

  sqlite3* connection_;
  std::string subject_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Finalize>> prepared_;
};

}  // namespace crewpool::durable::detail::lite
