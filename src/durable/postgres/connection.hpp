// A connection to PostgreSQL whose every wait has a deadline. libpq's own calls wait for ever on a
// frozen server, since its kernel still answers keep-alives.
#pragma once

#include <libpq-fe.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "durable/postgres/wire.hpp"

namespace crewpool::durable::detail::pg {

// Not thread-safe. Throws DatabaseError.
class Connection {
 public:
  // Once `interrupt` is readable, if it is a file descriptor, each wait fails.
  Connection(const std::string& address, Steady::time_point deadline, int interrupt = -1);

  // Sends them all before it reads any answer, so a whole transaction is one round trip, and a
  // client that freezes holds no lock. It throws the first error, and has then rolled back.
  std::vector<Rows> run(std::span<const Statement* const> statements, Steady::time_point deadline);
  Rows run(const Statement& statement, Steady::time_point deadline);

  // False after an outage, or if the server has closed it since.
  bool is_usable();
  // The payloads of the notifications that have come, after waiting for one until the deadline.
  std::vector<std::string> await_notifications(Steady::time_point deadline);

 private:
  struct Finish {
    void operator()(PGconn* connection) const { PQfinish(connection); }
  };

  std::vector<Result> round_trip(std::span<const Statement* const> statements,
                                 Steady::time_point deadline);
  Result next_result(Steady::time_point deadline);
  std::vector<std::string> take_notifications();
  bool poll_for(short events, Steady::time_point deadline);
  void await(short events, Steady::time_point deadline);
  void check(bool succeeded) const;

  std::unique_ptr<PGconn, Finish> connection_;
  int interrupt_;
  bool broken_ = false;
};

}  // namespace crewpool::durable::detail::pg
