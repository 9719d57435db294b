// Inserting jobs one by one, in SQL that both databases take.
#pragma once

#include <functional>

#include "durable/backend.hpp"

namespace crewpool::durable::detail {

// A statement with parameters has the job's name as its first.
using RunStatement = std::function<Rows(const Statement&)>;

CREWPOOL_ADDON_API Enqueued insert_one(const RunStatement& run, const Insertion& job, Time now);

// Checks the job and the tables' version, and inserts it on a user's connection. `now_sql` is an
// expression for the time.
CREWPOOL_ADDON_API Enqueued enqueue_through(const RunStatement& run, NewJob job,
                                            const std::string& now_sql);

}  // namespace crewpool::durable::detail
