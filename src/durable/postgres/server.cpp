#include "durable/postgres/server.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace crewpool::durable::detail::pg {
namespace {

// The timeouts end a transaction whose client has given up or frozen, and so free its locks.
//
// A queue swings between empty and huge faster than its statistics follow. Planned for an empty
// table, a statement would scan it all, or loop over a batch for each row. So those plans are ruled
// out, and with them the compiling that their penalty would set off.
constexpr const char* settings = R"(
SELECT set_config('statement_timeout', $1, true), set_config('tcp_user_timeout', $1, true),
  set_config('idle_in_transaction_session_timeout', $1, true), set_config('lock_timeout', $2, true),
  set_config('enable_seqscan', 'off', true), set_config('enable_nestloop', 'off', true),
  set_config('jit', 'off', true),
  CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', true) END)";

constexpr std::size_t most_idle = 4;

}  // namespace

std::vector<Rows> Server::transact(std::span<const Statement> statements, const Limits& limits) {
  using std::chrono::milliseconds;
  const milliseconds left =
      std::clamp<milliseconds>(std::chrono::ceil<milliseconds>(limits.deadline - Steady::now()),
                               milliseconds(1), std::chrono::days(1));
  const std::string time_limit = std::to_string(left.count());
  // Shorter than the deadline, so that the error names the lock as its cause.
  const std::string lock_limit = std::to_string(limits.lock_wait.value_or(left * 3 / 4).count());
  const Statement begin{"BEGIN ISOLATION LEVEL READ COMMITTED"};
  const Statement configure{settings, {time_limit, lock_limit}};
  const Statement commit{"COMMIT"};

  std::vector<const Statement*> all{&begin, &configure};
  for (const Statement& each : statements) all.push_back(&each);
  all.push_back(&commit);
  std::vector<Rows> results = on_a_connection(all, limits.deadline);
  results.pop_back();
  results.erase(results.begin(), results.begin() + 2);
  return results;
}

Rows Server::run(const Statement& statement, Steady::time_point deadline) {
  return std::move(on_a_connection(std::array{&statement}, deadline).front());
}

std::vector<Rows> Server::on_a_connection(std::span<const Statement* const> statements,
                                          Steady::time_point deadline) {
  Connection connection = take_connection(deadline);
  try {
    std::vector<Rows> results = connection.run(statements, deadline);
    keep(std::move(connection));
    return results;
  } catch (const DatabaseError& error) {
    if (error.kind != DatabaseError::Kind::outage) {
      keep(std::move(connection));
    } else {
      // If the network has dropped them silently, each would cost a whole deadline to find out.
      const std::lock_guard lock(mutex_);
      idle_.clear();
    }
    throw;
  }
}

Connection Server::take_connection(Steady::time_point deadline) {
  {
    const std::lock_guard lock(mutex_);
    while (!idle_.empty()) {
      Connection connection = std::move(idle_.back());
      idle_.pop_back();
      if (connection.is_usable()) return connection;
    }
  }
  return connect(deadline);
}

// libpq tries the next host if one refuses. But a connection that does not block ignores
// connect_timeout, and would never leave a silent host. So each host gets a share of the time here.
Connection Server::connect(Steady::time_point deadline, int interrupt) {
  std::size_t first = preferred_.load(std::memory_order_relaxed);
  for (auto left = std::ssize(addresses_);; --left) {
    const Steady::time_point until = deadline - (deadline - Steady::now()) / left * (left - 1);
    try {
      return {addresses_[first], until, interrupt};
    } catch (const DatabaseError&) {
      if (Steady::now() < until) throw;
      first = (first + 1) % addresses_.size();
      preferred_.store(first, std::memory_order_relaxed);
      if (left == 1) throw;
    }
  }
}

void Server::keep(Connection connection) {
  const std::lock_guard lock(mutex_);
  if (idle_.size() < most_idle) idle_.push_back(std::move(connection));
}

}  // namespace crewpool::durable::detail::pg
