// Durable jobs on a PostgreSQL server. Link crewpool::postgres.
#pragma once

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/durable/jobs.hpp>

#include <string>

struct pg_conn;  // libpq's PGconn

namespace crewpool::durable {

/// Connects to the jobs in a PostgreSQL database, given a `postgresql://` URL or libpq's
/// `key=value` pairs. Throws StoreError, naming the cause. Thread-safe.
CREWPOOL_ADDON_API Store postgres(const std::string& url, const StoreOptions& options = {});

/// Inserts a job through a connection of yours, so that it commits or rolls back with your
/// transaction. It waits for any other open transaction that inserted the same unique key. Throws
/// std::invalid_argument or StoreError. No other thread may be using the connection.
CREWPOOL_ADDON_API Enqueued enqueue(pg_conn* connection, NewJob job);

}  // namespace crewpool::durable

#include <crewpool/platform/restore_macros.hpp>
