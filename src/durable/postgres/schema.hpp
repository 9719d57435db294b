#pragma once

#include <crewpool/durable/store.hpp>

#include "durable/postgres/server.hpp"

namespace crewpool::durable::detail::pg {

// Checks the version of the tables, and creates them if the options allow.
void prepare_schema(Server& server, const StoreOptions& options);

}  // namespace crewpool::durable::detail::pg
