#include "cron/zone_name.hpp"

#include <chrono>
#include <stdexcept>

#include "cron/text.hpp"
#include "cron/zone_offset.hpp"

namespace crewpool::cron {

std::vector<std::string_view> zone_names(std::string_view wanted) {
  try {
    const std::chrono::tzdb& database = std::chrono::get_tzdb();
    std::vector<std::string_view> names;
    names.reserve(database.zones.size() + database.links.size());
    for (const auto& zone : database.zones) names.push_back(zone.name());
    for (const auto& link : database.links) names.push_back(link.name());
    return names;
  } catch (const std::runtime_error& error) {
    refuse(zone_subject, wanted, "the tz database cannot be loaded: " + in_quotes(error.what()));
  }
}

std::optional<std::string> find_zone_name(std::string_view name) {
  if (equal_ignoring_case(name, "UTC") || equal_ignoring_case(name, "Etc/UTC")) {
    return std::string(utc_name);
  }
  for (const std::string_view known : zone_names(name)) {
    if (equal_ignoring_case(known, name)) return std::string(known);
  }
  return std::nullopt;
}

std::string checked_zone_name(std::string_view text) {
  const std::string_view name = checked_input(zone_subject, text);
  if (const auto found = find_zone_name(name)) return *found;
  if (const auto advice = advice_for_offset(name)) refuse(zone_subject, name, *advice);
  refuse(zone_subject, name,
         "no such IANA zone in tz database " + in_quotes(std::chrono::get_tzdb().version));
}

}  // namespace crewpool::cron
