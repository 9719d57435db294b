// Finds the name of the local time zone.
//
// libstdc++'s current_zone() ignores TZ and reads only the name of a link, never the zone file.
// Where that is not enough it gives UTC in silence, which would run every job at the wrong hour.
#pragma once

#include <filesystem>
#include <string>

namespace crewpool::cron {

// Throws std::invalid_argument if TZ, or without it the system, has a zone that is not known.
std::string local_zone_name();

// The zone of a system that keeps it in `file`. Throws likewise.
std::string system_zone_name(const std::filesystem::path& file);

}  // namespace crewpool::cron
