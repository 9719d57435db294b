// Finds time zones by name.
//
// cctz would open any path it is given, and is case-sensitive. So a caller's text never reaches it:
// the text is only compared with the entries of the tz database, and cctz gets their spelling.
#pragma once

#include <string_view>

#include <cctz/time_zone.h>

namespace crewpool::cron {

// Throws std::invalid_argument unless the tz database has the name, in some letter case.
cctz::time_zone named_zone(std::string_view iana_name);

// Throws std::invalid_argument if TZ, or without it the system, has a zone that cannot be loaded.
cctz::time_zone local_zone();

}  // namespace crewpool::cron
