// Statements and results in a form that both databases take.
#pragma once

#include <crewpool/durable/job.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "durable/time.hpp"

namespace crewpool::durable::detail {

// Bytes that need not be text.
struct Blob {
  std::string_view bytes;
};

// The first alternative is NULL.
using Parameter =
    std::variant<std::monostate, bool, std::int64_t, Time, Micros, std::string_view, Blob>;

template <class T>
Parameter or_null(const std::optional<T>& value) {
  return value ? Parameter(*value) : Parameter();
}
inline Parameter blob_or_null(const std::optional<std::string>& bytes) {
  return bytes ? Parameter(Blob{*bytes}) : Parameter();
}

// In the order of Parameter's alternatives.
enum class Type { unknown, boolean, integer, time, span, text, blob };

struct Column {
  std::string_view name;
  Type type;
};

// Parameters are $1, $2 and so on, and statement_timestamp() is the database's time.
//
// A statement with `columns` is about many rows, whose values are its parameters, row by row. In
// its SQL, `@rows` is a table of them, and `@ids` the condition that `id` is in their first column.
struct Statement {
  std::string sql;
  std::vector<Parameter> parameters{};
  std::span<const Column> columns{};
};

// One value of a result. Booleans and times are numbers.
struct Cell {
  bool null = true;
  std::int64_t number = 0;
  std::string bytes{};

  int as_int() const { return static_cast<int>(number); }
  Time as_time() const { return within_range(Time(Micros(number))); }
  std::optional<Time> optional_time() const {
    return null ? std::nullopt : std::optional(as_time());
  }
  std::optional<std::string> take_optional_bytes() {
    return null ? std::nullopt : std::optional(std::move(bytes));
  }
};

using Row = std::vector<Cell>;
using Rows = std::vector<Row>;

// A StoreError that says what trying again would do.
struct CREWPOOL_ADDON_API DatabaseError : StoreError {
  enum class Kind {
    outage,     // may pass; if the request was a write, it may have committed
    contended,  // some row of the request waits for another transaction
    refused,    // some row of the request will never be accepted
    failed,     // needs an operator, as a full disk does
  };

  DatabaseError(Kind of, const std::string& message);
  ~DatabaseError() override;

  Kind kind;
};

}  // namespace crewpool::durable::detail
