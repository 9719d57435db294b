#include "cron/zone.hpp"

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

#include "cron/text.hpp"

namespace crewpool::cron {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view zone_subject = "time zone";

std::optional<std::string_view> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): cctz reads it as well
  return value != nullptr ? std::optional<std::string_view>(value) : std::nullopt;
}

// Where cctz looks.
fs::path database_directory() {
  const std::string_view configured = environment("TZDIR").value_or("");
  return configured.empty() ? "/usr/share/zoneinfo" : configured;
}

// UTC must work where no tz database is installed, as in many containers.
bool is_utc(std::string_view name) {
  return equal_ignoring_case(name, "UTC") || equal_ignoring_case(name, "Etc/UTC");
}

// Each part of an IANA name starts with a capital. The database's other entries do not:
// localtime, posixrules, posix/, right/ and the tables.
bool is_part_of_zone_name(std::string_view entry) { return entry[0] >= 'A' && entry[0] <= 'Z'; }

std::optional<std::string> find_entry(const fs::path& directory, std::string_view wanted) {
  std::error_code error;  // an iterator that fails becomes the end
  for (fs::directory_iterator it(directory, error), end; it != end; it.increment(error)) {
    std::string entry = it->path().filename().string();
    if (is_part_of_zone_name(entry) && equal_ignoring_case(entry, wanted)) return entry;
  }
  return std::nullopt;
}

std::optional<std::string> database_spelling(const fs::path& database, std::string_view name) {
  fs::path spelling;
  for (const std::string_view part : split(name, "/")) {
    const auto entry = find_entry(database / spelling, part);
    if (!entry) return std::nullopt;
    spelling /= *entry;
  }
  return spelling.generic_string();
}

// A system may have no zone: in containers the file is often missing, empty or a folder. One that
// cctz cannot load, such as a zone with leap seconds, is another matter.
void check_system_zone() {
  const std::string file(environment("LOCALTIME").value_or("/etc/localtime"));  // as in cctz
  std::error_code error;
  const bool has_content = fs::file_size(file, error) > 0 && !error;
  if (cctz::time_zone zone; has_content && !cctz::load_time_zone(file, &zone)) {
    refuse(zone_subject, file, "the system's zone file cannot be loaded");
  }
}

void check_means_utc(std::string_view setting) {
  if (setting.starts_with(':')) setting.remove_prefix(1);
  if (!setting.empty() && setting != "UTC0" && !is_utc(setting)) {
    refuse(zone_subject, setting, "the TZ environment variable names no known zone");
  }
}

}  // namespace

cctz::time_zone named_zone(std::string_view iana_name) {
  const std::string_view name = checked_input(zone_subject, iana_name);
  if (is_utc(name)) return cctz::utc_time_zone();
  const fs::path database = database_directory();
  const auto spelling = database_spelling(database, name);
  cctz::time_zone zone;
  if (!spelling || !cctz::load_time_zone(*spelling, &zone)) {
    refuse(zone_subject, name, "no such IANA zone in " + in_quotes(database.string()));
  }
  return zone;
}

cctz::time_zone local_zone() {
  const cctz::time_zone zone = cctz::local_time_zone();
  // cctz falls back to UTC in silence, which would run every job at the wrong hour.
  if (zone == cctz::utc_time_zone()) {
    const auto setting = environment("TZ");
    setting ? check_means_utc(*setting) : check_system_zone();
  }
  return zone;
}

}  // namespace crewpool::cron
