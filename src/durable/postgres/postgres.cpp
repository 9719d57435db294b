#include <crewpool/durable/postgres.hpp>

#include <array>
#include <stdexcept>
#include <utility>

#include "durable/backend.hpp"
#include "durable/insert_one.hpp"
#include "durable/postgres/address.hpp"
#include "durable/postgres/channel.hpp"
#include "durable/postgres/inserter.hpp"
#include "durable/postgres/schema.hpp"
#include "durable/postgres/server.hpp"
#include "durable/text.hpp"

namespace crewpool::durable {
namespace detail::pg {
namespace {

// Each name is a row, so that the function gets an array for each of its fields.
Statement claim_statement(const ClaimRequest& request) {
  static constexpr auto columns = std::to_array<Column>({{"name", Type::text},
                                                         {"weight", Type::integer},
                                                         {"most", Type::integer},
                                                         {"priority", Type::integer},
                                                         {"due", Type::time},
                                                         {"id", Type::integer}});
  Statement statement{
      .sql = joined("SELECT * FROM crewpool_claim_1($1, $2, $3, $4, $5, $6, ", request.budget, ", ",
                    request.bytes, ", '", request.token, "', '", request.lease.count(), " us')"),
      .columns = columns};
  std::vector<Parameter>& values = statement.parameters;
  for (const auto& [name, weight, concurrency, after] : request.names) {
    values.insert(values.end(), {name, weight, or_null(concurrency)});
    if (after) {
      values.insert(values.end(), {std::int64_t{after->priority}, after->due, after->id});
    } else {
      values.resize(values.size() + 3);
    }
  }
  return statement;
}

class PostgresBackend final : public Backend {
 public:
  PostgresBackend(const std::string& url, const StoreOptions& options)
      : Backend(options), server_(checked_address(url)), inserter_(server_), channel_(server_) {
    prepare_schema(server_, options);
  }

  std::vector<Rows> transact(std::span<const Statement> statements,
                             Steady::time_point deadline) override {
    return server_.transact(statements, {deadline});
  }

  Rows query(const Statement& statement) override {
    return std::move(transact({&statement, 1}, default_deadline()).front());
  }

  std::vector<std::optional<Enqueued>> insert(std::span<Insertion* const> jobs) override {
    return inserter_.insert(jobs, default_deadline());
  }

  ExchangeResult exchange(std::vector<Statement> writes, const std::optional<ClaimRequest>& claim,
                          Steady::time_point deadline) override {
    if (claim) writes.push_back(claim_statement(*claim));
    ExchangeResult result;
    result.written = transact(writes, deadline);
    if (!claim) return result;
    Rows rows = std::move(result.written.back());
    result.written.pop_back();
    // The last row is no job: it has these two in the columns claimed_due and scheduled_for.
    result.next_due = rows.back()[6].optional_time();
    result.now = rows.back()[7].as_time();
    rows.pop_back();
    result.claimed.reserve(rows.size());
    for (Row& row : rows) result.claimed.push_back(read_claimed(row));
    return result;
  }

  bool is_concurrent() const override { return true; }

  void broadcast(std::span<const std::string> hints,
                 Steady::time_point deadline) noexcept override {
    channel_.send(hints, deadline);
  }

 private:
  void receive_broadcasts() override {
    if (options().listen) channel_.listen([this](auto hints) { hint_locally(hints); });
  }

  Server server_;
  Inserter inserter_;
  Channel channel_;
};

// Runs a statement of enqueue_through() on a user's connection. Its first parameter, if it has any,
// is a job's name, which is UTF-8 whatever that connection's encoding.
Rows run_on(PGconn* connection, Statement statement) {
  if (!statement.parameters.empty()) {
    statement.parameters[0] = Blob{std::get<std::string_view>(statement.parameters[0])};
    statement.sql = replaced(std::move(statement.sql), "$1", "convert_from($1, 'UTF8')");
  }
  const Result result(Encoded(statement).pass_to(PQexecParams, connection));
  if (!result) throw error_of(connection);
  if (PQresultStatus(result.get()) != PGRES_TUPLES_OK) throw error_of(result.get());
  return decode(result.get());
}

}  // namespace
}  // namespace detail::pg

Store postgres(const std::string& url, const StoreOptions& options) {
  if (options.clock != nullptr) {
    throw std::invalid_argument(
        "crewpool: PostgreSQL keeps its own time, and takes no ManualClock");
  }
  return detail::make_store(std::make_unique<detail::pg::PostgresBackend>(url, options));
}

Enqueued enqueue(pg_conn* connection, NewJob job) {
  if (connection == nullptr) throw std::invalid_argument("crewpool: the connection is null");
  return detail::enqueue_through(std::bind_front(detail::pg::run_on, connection), std::move(job),
                                 "statement_timestamp()");
}

}  // namespace crewpool::durable
