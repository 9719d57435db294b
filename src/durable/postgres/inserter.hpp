// Inserts batches of jobs into PostgreSQL.
//
// A job gets its id before it is sent, from spares that earlier batches drew. If the answer is
// lost, the second try finds the job by that id and adds nothing. Should the job have finished by
// then, it runs again under the same id, which a handler can tell.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "durable/backend.hpp"
#include "durable/postgres/server.hpp"

namespace crewpool::durable::detail::pg {

// Thread-safe.
class Inserter {
 public:
  explicit Inserter(Server& server) : server_(server) {}

  // As Backend::insert().
  std::vector<std::optional<Enqueued>> insert(std::span<Insertion* const> jobs,
                                              Steady::time_point deadline);

 private:
  std::int64_t assign_ids(std::span<Insertion* const> jobs, Steady::time_point deadline);
  void add_spare_ids(const Rows& ids);

  Server& server_;
  std::mutex mutex_;
  std::deque<std::int64_t> spare_ids_;
};

}  // namespace crewpool::durable::detail::pg
