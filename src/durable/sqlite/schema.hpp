#pragma once

#include "durable/sqlite/database.hpp"

namespace crewpool::durable::detail::lite {

// Checks the version of the tables, and creates them if the options allow.
void prepare_schema(Database& database, const StoreOptions& options);

}  // namespace crewpool::durable::detail::lite
