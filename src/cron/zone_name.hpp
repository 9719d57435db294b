// Finds a zone's name in the standard library's database, whose own search is case-sensitive.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crewpool::cron {

inline constexpr std::string_view zone_subject = "time zone";

// Stands for a zone that needs no database, since many containers have none.
inline constexpr std::string_view utc_name = "UTC";

// The names of all zones and links. Throws std::invalid_argument, about `wanted`, if there is no
// database.
std::vector<std::string_view> zone_names(std::string_view wanted);

// The database's spelling of `name`, or utc_name.
std::optional<std::string> find_zone_name(std::string_view name);

// The same for a caller's text. Throws std::invalid_argument if there is no such zone.
std::string checked_zone_name(std::string_view text);

}  // namespace crewpool::cron
