// Spring, Quartz and AWS all write six fields. With no dialect named they are read as Spring's,
// unless a `?`, which Quartz and AWS require, shows that they may have been meant otherwise.
#pragma once

#include "cron/expression.hpp"

namespace crewpool::cron {

// Takes Spring's reading of the fields. Throws std::invalid_argument, which says how to choose.
void refuse_if_ambiguous(const Fields& fields);

}  // namespace crewpool::cron
