#include "cron/local_zone.hpp"

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <optional>
#include <string_view>
#include <system_error>

#include "cron/text.hpp"
#include "cron/zone_name.hpp"

namespace crewpool::cron {
namespace {

namespace fs = std::filesystem;

// Empty for anything but a regular file of a size that a zone file can have.
std::string content_of(const fs::path& file) {
  constexpr std::uintmax_t max_bytes = 1 << 20;
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (error || size > max_bytes) return {};
  std::string content(static_cast<std::size_t>(size), '\0');
  std::ifstream(file, std::ios::binary).read(content.data(), std::ssize(content));
  return content;
}

// `entry` is a path within a zoneinfo folder, whose posix/ repeats the rest.
std::optional<std::string> name_of_entry(std::string_view entry) {
  constexpr std::string_view posix = "posix/";
  return find_zone_name(entry.substr(entry.starts_with(posix) ? posix.size() : 0));
}

std::optional<std::string> name_by_place(const fs::path& file) {
  constexpr std::string_view folder = "/zoneinfo/";
  std::error_code error;
  const std::string place = fs::canonical(file, error).generic_string();
  const std::size_t position = place.rfind(folder);
  if (position == std::string::npos) return std::nullopt;
  return name_of_entry(std::string_view(place).substr(position + folder.size()));
}

std::optional<std::string> name_of_file(const fs::path& file) {
  const std::string content = content_of(file);
  if (!content.starts_with("TZif")) return std::nullopt;
  if (content.ends_with("\nUTC0\n")) return std::string(utc_name);
  // The file is not UTC, whatever its place says. A zone that is mounted on a container's
  // /etc/localtime lands on the target of that link.
  if (auto name = name_by_place(file); name && name != utc_name) return name;
  for (const std::string_view name : zone_names(file.string())) {
    const fs::path original = fs::path("/usr/share/zoneinfo") / name;
    std::error_code error;
    if (content_of(original) == content && !fs::equivalent(original, file, error)) {
      return std::string(name);
    }
  }
  return std::nullopt;
}

#ifdef _WIN32
std::string name_without_setting() {
  const std::string name = checked_zone_name(std::chrono::current_zone()->name());
  _tzset();
  if (name == utc_name && (_timezone != 0 || _daylight != 0)) {
    refuse(zone_subject, _tzname[0], "the system's zone has no known IANA name; set TZ");
  }
  return name;
}
#else
std::string name_without_setting() { return system_zone_name("/etc/localtime"); }
#endif

}  // namespace

std::string system_zone_name(const fs::path& file) {
  // A system may have no zone: in containers the file is often missing, empty or a folder.
  std::error_code error;
  if (fs::file_size(file, error) == 0 || error) return std::string(utc_name);
  if (const auto name = name_of_file(file)) return *name;
  refuse(zone_subject, file.string(), "the system's zone file matches no known zone; set TZ");
}

std::string local_zone_name() {
  const char* variable = std::getenv("TZ");  // NOLINT(concurrency-mt-unsafe): Cron says so
  if (variable == nullptr) return name_without_setting();
  std::string_view setting = variable;
  if (setting.starts_with(':')) setting.remove_prefix(1);
  if (setting.empty() || setting == "UTC0") return std::string(utc_name);
  if (setting == "localtime") return name_without_setting();
  const auto name = setting.starts_with('/') ? name_of_file(setting) : name_of_entry(setting);
  if (!name) refuse(zone_subject, setting, "the TZ environment variable names no known zone");
  return *name;
}

}  // namespace crewpool::cron
