#include "durable/postgres/connection.hpp"

#include <poll.h>

#include <algorithm>
#include <array>

namespace crewpool::durable::detail::pg {
namespace {

[[noreturn]] void throw_outage(const std::string& cause) {
  throw DatabaseError(DatabaseError::Kind::outage, "PostgreSQL: " + cause);
}

bool has_failed(const Result& result) { return PQresultStatus(result.get()) == PGRES_FATAL_ERROR; }

}  // namespace

Connection::Connection(const std::string& address, Steady::time_point deadline, int interrupt)
    : interrupt_(interrupt) {
  // The address overrides what comes before it, and is overridden by what comes after.
  const std::array<const char*, 5> keys{"fallback_application_name", "keepalives_idle", "dbname",
                                        "client_encoding", nullptr};
  const std::array<const char*, 5> values{"crewpool", "60", address.c_str(), "UTF8", nullptr};
  connection_.reset(PQconnectStartParams(keys.data(), values.data(), 1));
  PGconn* const connection = connection_.get();
  check(PQstatus(connection) != CONNECTION_BAD);
  PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;
       step = PQconnectPoll(connection)) {
    check(step != PGRES_POLLING_FAILED);
    await(step == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline);
  }
  check(PQsetnonblocking(connection, 1) == 0 && PQenterPipelineMode(connection) == 1);
}

std::vector<Rows> Connection::run(std::span<const Statement* const> statements,
                                  Steady::time_point deadline) {
  const std::vector<Result> results = round_trip(statements, deadline);
  if (const auto failure = std::ranges::find_if(results, has_failed); failure != results.end()) {
    const DatabaseError error = error_of(failure->get());
    broken_ = error.kind == DatabaseError::Kind::outage;
    if (!broken_ && PQtransactionStatus(connection_.get()) != PQTRANS_IDLE)
      run({"ROLLBACK"}, deadline);
    throw DatabaseError(error);
  }
  std::vector<Rows> all;
  all.reserve(results.size());
  for (const Result& result : results) all.push_back(decode(result.get()));
  return all;
}

Rows Connection::run(const Statement& statement, Steady::time_point deadline) {
  return std::move(run(std::array{&statement}, deadline).front());
}

std::vector<Result> Connection::round_trip(std::span<const Statement* const> statements,
                                           Steady::time_point deadline) {
  PGconn* const connection = connection_.get();
  broken_ = true;  // until the last answer is read
  for (const Statement* each : statements)
    check(Encoded(*each).pass_to(PQsendQueryParams, connection) == 1);
  check(PQpipelineSync(connection) == 1);
  // The server may need its answers read before it reads on.
  for (int unsent = 0; (unsent = PQflush(connection)) != 0;) {
    check(unsent > 0);
    await(POLLIN | POLLOUT, deadline);
    check(PQconsumeInput(connection) == 1);
  }

  // A null follows the result of each statement, and the pipeline's end follows them all.
  std::vector<Result> results;
  while (results.size() < statements.size()) {
    const Result& result = results.emplace_back(next_result(deadline));
    check(result != nullptr);
    if (has_failed(result) && error_of(result.get()).kind == DatabaseError::Kind::outage) {
      throw error_of(result.get());  // which says more than the closed socket behind it
    }
    check(next_result(deadline) == nullptr);
  }
  // Outside BEGIN, it is here that the transaction commits, and may fail to.
  const Result end = next_result(deadline);
  if (end && has_failed(end)) throw error_of(end.get());
  check(PQresultStatus(end.get()) == PGRES_PIPELINE_SYNC);
  broken_ = false;
  return results;
}

Result Connection::next_result(Steady::time_point deadline) {
  while (PQisBusy(connection_.get()) != 0) {
    await(POLLIN, deadline);
    check(PQconsumeInput(connection_.get()) == 1);
  }
  return Result(PQgetResult(connection_.get()));
}

bool Connection::is_usable() {
  // A server that shuts down sends a message first, and the end of the stream is the second read.
  while (!broken_ && poll_for(POLLIN, {})) broken_ = PQconsumeInput(connection_.get()) != 1;
  if (!broken_) take_notifications();  // a pooler may pass on another client's
  return !broken_;
}

std::vector<std::string> Connection::await_notifications(Steady::time_point deadline) {
  std::vector<std::string> payloads;
  while ((payloads = take_notifications()).empty() && poll_for(POLLIN, deadline)) {
    check(PQconsumeInput(connection_.get()) == 1);
  }
  return payloads;
}

std::vector<std::string> Connection::take_notifications() {
  std::vector<std::string> payloads;
  while (const std::unique_ptr<PGnotify, void (*)(void*)> each{PQnotifies(connection_.get()),
                                                               PQfreemem}) {
    payloads.emplace_back(each->extra);
  }
  return payloads;
}

// False at the deadline. It looks once even then, since this process may be what was frozen.
bool Connection::poll_for(short events, Steady::time_point deadline) {
  using std::chrono::milliseconds;
  std::array<pollfd, 2> watched{
      {{PQsocket(connection_.get()), events, 0}, {interrupt_, POLLIN, 0}}};
  check(watched[0].fd >= 0);
  while (true) {
    const milliseconds left =
        std::clamp<milliseconds>(std::chrono::ceil<milliseconds>(deadline - Steady::now()),
                                 milliseconds(0), std::chrono::hours(1));
    const int ready = poll(watched.data(), watched.size(), static_cast<int>(left.count()));
    if (ready > 0 && watched[1].revents != 0) throw_outage("the wait was interrupted");
    if (ready > 0) return true;
    if (left.count() == 0) return false;
  }
}

void Connection::await(short events, Steady::time_point deadline) {
  if (!poll_for(events, deadline)) throw_outage("the server did not answer in time");
}

void Connection::check(bool succeeded) const {
  if (!succeeded) throw error_of(connection_.get());
}

}  // namespace crewpool::durable::detail::pg
