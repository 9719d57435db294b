// Durable jobs in a file. Link crewpool::sqlite.
#pragma once

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/durable/jobs.hpp>

#include <string>

struct sqlite3;

namespace crewpool::durable {

/// Opens the jobs in an SQLite file on a local disk, which may hold tables of yours too. Any number
/// of processes may share it. `":memory:"` gives a private store that is lost with its last copy.
/// Throws StoreError, naming the cause. Thread-safe.
CREWPOOL_ADDON_API Store sqlite(const std::string& path, const StoreOptions& options = {});

/// Inserts a job through a connection of yours, so that it commits or rolls back with your
/// transaction. Its delay goes by the system's clock. Throws std::invalid_argument or StoreError.
/// No other thread may be using the connection.
CREWPOOL_ADDON_API Enqueued enqueue(sqlite3* connection, NewJob job);

}  // namespace crewpool::durable

#include <crewpool/platform/restore_macros.hpp>
