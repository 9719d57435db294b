// The `CRON_TZ=zone` or `TZ=zone` that may open an expression.
#pragma once

#include <optional>
#include <string_view>

namespace crewpool::cron {

struct Prefixed {
  std::optional<std::string_view> zone;
  std::string_view rest;
};

// As in a crontab, the prefix may have a line to itself, blanks around the `=` and quotes around
// the zone. Throws std::invalid_argument for a second prefix, or for another variable.
Prefixed split_zone_prefix(std::string_view text);

}  // namespace crewpool::cron
