#pragma once

#include "durable/backend.hpp"
#include "durable/sqlite/statements.hpp"

namespace crewpool::durable::detail::lite {

// Fills in `claimed` and `next_due`, given `now`. The caller holds the write lock.
void claim_jobs(Statements& statements, const ClaimRequest& request, ExchangeResult& result);

}  // namespace crewpool::durable::detail::lite
