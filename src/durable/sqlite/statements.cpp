#include "durable/sqlite/statements.hpp"

#include <system_error>

#include "durable/text.hpp"

namespace crewpool::durable::detail::lite {
namespace {

struct Bind {
  int operator()(std::monostate) const { return sqlite3_bind_null(to, at); }
  int operator()(bool value) const { return sqlite3_bind_int(to, at, value ? 1 : 0); }
  int operator()(std::int64_t value) const { return sqlite3_bind_int64(to, at, value); }
  int operator()(Micros span) const { return sqlite3_bind_int64(to, at, span.count()); }
  int operator()(Time time) const { return (*this)(time.time_since_epoch()); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(to, at, start(text), text.size(), nullptr, SQLITE_UTF8);
  }
  int operator()(Blob blob) const {
    return sqlite3_bind_blob64(to, at, start(blob.bytes), blob.bytes.size(), nullptr);
  }
  // A null pointer would bind NULL.
  static const char* start(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

  sqlite3_stmt* to;
  int at;
};

Cell read_cell(sqlite3_stmt* from, int at) {
  const int type = sqlite3_column_type(from, at);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return {false, sqlite3_column_int64(from, at)};
  const void* start =
      type == SQLITE_BLOB ? sqlite3_column_blob(from, at) : sqlite3_column_text(from, at);
  const auto size = static_cast<std::size_t>(sqlite3_column_bytes(from, at));
  return {false, 0, size == 0 ? std::string() : std::string(static_cast<const char*>(start), size)};
}

// A statement about many rows runs once for each.
std::string in_dialect(const Statement& statement) {
  std::string row;
  for (std::size_t at = 0; at < statement.columns.size(); ++at) {
    row += joined(at == 0 ? "SELECT" : ",", " ?", at + 1, " AS ", statement.columns[at].name);
  }
  return replaced(replaced(replaced(statement.sql, "$", "?"), "@rows", "(" + row + ")"), "@ids",
                  "id = ?1");
}

}  // namespace

void throw_error(sqlite3* connection, const std::string& subject) {
  using enum DatabaseError::Kind;
  const int code = sqlite3_errcode(connection) & 0xFF;
  std::string message = subject + ": " + escaped(sqlite3_errmsg(connection));
  if (const int cause = sqlite3_system_errno(connection);
      cause != 0 && (code == SQLITE_CANTOPEN || code == SQLITE_IOERR)) {
    message += " (" + std::generic_category().message(cause) + ")";
  }
  if (code == SQLITE_BUSY || code == SQLITE_LOCKED) throw DatabaseError(outage, message);
  throw DatabaseError(code == SQLITE_CONSTRAINT || code == SQLITE_TOOBIG ? refused : failed,
                      message);
}

Rows Statements::run(const Statement& statement) {
  sqlite3_stmt* prepared = prepare(statement);
  const std::span values(statement.parameters);
  Rows rows;
  if (const std::size_t width = statement.columns.size(); width == 0) {
    step(prepared, values, rows);
  } else {
    for (std::size_t at = 0; at < values.size(); at += width)
      step(prepared, values.subspan(at, width), rows);
  }
  return rows;
}

sqlite3_stmt* Statements::prepare(const Statement& statement) {
  if (const auto known = prepared_.find(statement.sql); known != prepared_.end())
    return known->second.get();
  if (prepared_.size() >= 64) prepared_.clear();  // an operator's statements vary
  sqlite3_stmt* made = nullptr;
  if (sqlite3_prepare_v2(connection_, in_dialect(statement).c_str(), -1, &made, nullptr) !=
      SQLITE_OK) {
    throw_error(connection_, subject_);
  }
  return prepared_.emplace(statement.sql, made).first->second.get();
}

void Statements::step(sqlite3_stmt* prepared, std::span<const Parameter> values, Rows& rows) {
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> afterwards(prepared, sqlite3_reset);
  for (int at = 1; const Parameter& value : values) {
    if (std::visit(Bind{prepared, at++}, value) != SQLITE_OK) throw_error(connection_, subject_);
  }
  int code = SQLITE_OK;
  while ((code = sqlite3_step(prepared)) == SQLITE_ROW) {
    const int width = sqlite3_column_count(prepared);
    Row& row = rows.emplace_back();
    row.reserve(static_cast<std::size_t>(width));
    for (int at = 0; at < width; ++at) row.push_back(read_cell(prepared, at));
  }
  if (code != SQLITE_DONE) throw_error(connection_, subject_);
}

}  // namespace crewpool::durable::detail::lite
