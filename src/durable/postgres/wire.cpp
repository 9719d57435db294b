#include "durable/postgres/wire.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "durable/text.hpp"

namespace crewpool::durable::detail::pg {
namespace {

// From the catalog pg_type, by Type.
struct TypeIds {
  Oid one;
  Oid array;
};
constexpr auto type_ids = std::to_array<TypeIds>(
    {{0, 0}, {16, 1000}, {20, 1016}, {1184, 1185}, {1186, 1187}, {25, 1009}, {17, 1001}});
constexpr Oid smallint_id = 21;
constexpr Oid integer_id = 23;

constexpr TypeIds ids_of(Type type) { return type_ids.at(static_cast<std::size_t>(type)); }

constexpr Time epoch = std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);

template <std::integral T>
T in_network_order(T value) {
  return std::endian::native == std::endian::big ? value : std::byteswap(value);
}

template <std::integral T>
void append(std::string& out, T value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(in_network_order(value));
  out.append(bytes.data(), bytes.size());
}

template <std::integral T>
T read(const char* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return in_network_order(value);
}

struct AppendValue {
  void operator()(std::monostate) const {}
  void operator()(bool value) const { out += value ? '\1' : '\0'; }
  void operator()(std::int64_t value) const { append(out, value); }
  void operator()(Time time) const { append(out, (time - epoch).count()); }
  void operator()(Micros span) const {
    append(out, span.count());
    append(out, std::int64_t{0});  // days and months
  }
  void operator()(std::string_view text) const { out += text; }
  void operator()(Blob blob) const { out += blob.bytes; }

  std::string& out;
};

// Gives its length, or -1 for NULL.
int append_value(std::string& out, const Parameter& value) {
  const std::size_t before = out.size();
  std::visit(AppendValue{out}, value);
  return value.index() == 0 ? -1 : static_cast<int>(out.size() - before);
}

Cell decode_cell(Oid type, const char* bytes, int length) {
  switch (type) {
    case ids_of(Type::boolean).one:
      return {false, bytes[0] != 0 ? 1 : 0};
    case smallint_id:
      return {false, read<std::int16_t>(bytes)};
    case integer_id:
      return {false, read<std::int32_t>(bytes)};
    case ids_of(Type::integer).one:
      return {false, read<std::int64_t>(bytes)};
    case ids_of(Type::time).one: {
      constexpr std::int64_t far = std::int64_t{1} << 62;  // 'infinity' would overflow
      const Micros since_epoch(std::clamp(read<std::int64_t>(bytes), -far, far));
      return {false, (epoch + since_epoch).time_since_epoch().count()};
    }
    default:
      return {false, 0, std::string(bytes, static_cast<std::size_t>(length))};
  }
}

// By the classes of the manual's appendix of error codes.
DatabaseError::Kind kind_of(std::string_view code) {
  using enum DatabaseError::Kind;
  const auto is = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts,
                               [&](std::string_view start) { return code.starts_with(start); });
  };
  // 25006 is a server that a failover has made read-only, and 25P03 a client that was too slow.
  if (code.empty() || is({"08", "57", "53300", "25006", "25P03"})) return outage;
  if (is({"55P03", "40"})) return contended;
  return is({"22", "23", "54"}) ? refused : failed;
}

std::string one_line(std::string message) {
  while (message.ends_with('\n')) message.pop_back();
  return "PostgreSQL: " + escaped(replaced(replaced(std::move(message), "\n\t", " "), "\n", "; "));
}

}  // namespace

Encoded::Encoded(const Statement& statement) : sql_(statement.sql) {
  if (statement.columns.empty()) {
    for (const Parameter& value : statement.parameters) {
      types_.push_back(ids_of(static_cast<Type>(value.index())).one);
      lengths_.push_back(append_value(values_.emplace_back(), value));
    }
    return;
  }
  std::string list;
  for (std::size_t at = 0; at < statement.columns.size(); ++at) {
    add_array(statement, at);
    list +=
        joined(at == 0 ? "SELECT" : ",", " unnest($", at + 1, ") AS ", statement.columns[at].name);
  }
  // In a select list, the arrays are read in step with no copy, which unnest() in FROM would make.
  sql_ = replaced(replaced(sql_, "@rows", "(" + list + ") AS given"), "@ids", "id = ANY ($1)");
}

void Encoded::add_array(const Statement& statement, std::size_t column) {
  const TypeIds ids = ids_of(statement.columns[column].type);
  const std::size_t width = statement.columns.size();
  std::string& out = values_.emplace_back();
  // Dimensions, whether it may hold NULL, the element type, the length and the first index.
  for (const std::size_t word :
       {1UZ, 1UZ, std::size_t{ids.one}, statement.parameters.size() / width, 1UZ}) {
    append(out, static_cast<std::int32_t>(word));
  }
  for (std::size_t at = column; at < statement.parameters.size(); at += width) {
    const std::size_t length_at = out.size();
    append(out, std::int32_t{0});
    const std::int32_t length = in_network_order(append_value(out, statement.parameters[at]));
    std::memcpy(&out[length_at], &length, sizeof length);
  }
  types_.push_back(ids.array);
  lengths_.push_back(static_cast<int>(out.size()));
}

Rows decode(const PGresult* result) {
  Rows rows(static_cast<std::size_t>(PQntuples(result)));
  const int width = PQnfields(result);
  for (int line = 0; Row& row : rows) {
    row.reserve(static_cast<std::size_t>(width));
    for (int at = 0; at < width; ++at) {
      row.push_back(PQgetisnull(result, line, at) != 0
                        ? Cell()
                        : decode_cell(PQftype(result, at), PQgetvalue(result, line, at),
                                      PQgetlength(result, line, at)));
    }
    ++line;
  }
  return rows;
}

DatabaseError error_of(const PGresult* result) {
  const char* code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  return {kind_of(code != nullptr ? code : ""),
          one_line(message != nullptr ? message : PQresultErrorMessage(result))};
}

DatabaseError error_of(const PGconn* connection) {
  return {DatabaseError::Kind::outage, one_line(PQerrorMessage(connection))};
}

}  // namespace crewpool::durable::detail::pg
