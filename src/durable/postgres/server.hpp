// Transactions on a PostgreSQL server, over as many connections as there are callers at once.
//
// Nothing outlasts a transaction, neither a setting nor a prepared statement, so a pooler may give
// each one a different session.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "durable/postgres/address.hpp"
#include "durable/postgres/connection.hpp"

namespace crewpool::durable::detail::pg {

// Thread-safe.
class Server {
 public:
  struct Limits {
    Steady::time_point deadline;
    // How long to wait for another transaction's lock, if not until the deadline.
    std::optional<std::chrono::milliseconds> lock_wait{};
  };

  explicit Server(const std::string& address) : addresses_(rotations(address)) {}

  // Under READ COMMITTED, whatever the server's default, and flushed to its disk.
  std::vector<Rows> transact(std::span<const Statement> statements, const Limits& limits);
  Rows run(const Statement& statement, Steady::time_point deadline);

  // A connection that is the caller's alone. `interrupt` is as for Connection.
  Connection connect(Steady::time_point deadline, int interrupt = -1);

 private:
  std::vector<Rows> on_a_connection(std::span<const Statement* const> statements,
                                    Steady::time_point deadline);
  Connection take_connection(Steady::time_point deadline);
  void keep(Connection connection);

  const std::vector<std::string> addresses_;
  std::atomic<std::size_t> preferred_ = 0;  // relaxed, since it publishes nothing else
  std::mutex mutex_;                        // guards idle_
  std::vector<Connection> idle_;
};

}  // namespace crewpool::durable::detail::pg
