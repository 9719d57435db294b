// A cron job's row holds its schedule as text, and whichever replica runs it reads that text. So
// replicas agree on the instants while a deploy changes the expression, and whatever their zones.
#pragma once

#include <crewpool/cron.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "durable/backend.hpp"
#include "durable/registration.hpp"

namespace crewpool::durable::detail {

// As in "crontab Europe/Berlin 5 2 * * *".
std::string to_stored(const Cron& cron);
// Nothing if this release or this machine's time zones cannot read it.
std::optional<Cron> from_stored(std::string_view text);

// Adds the rows of the cron jobs, and marks those whose schedule has changed.
void store_schedules(Backend& backend, const Registrations& registrations);

}  // namespace crewpool::durable::detail
