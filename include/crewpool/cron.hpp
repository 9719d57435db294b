// Cron expressions for the scheduler. Link crewpool::cron; docs/scheduler.md has the syntax.
#pragma once

#include <crewpool/crewpool.hpp>
#include <crewpool/platform/export.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

namespace crewpool {

/// A cron expression in a time zone: Spring's six fields, crontab's five, or a macro.
///
/// A Cron is an immutable value. Copies share one parsed expression, and any number of threads may
/// call its const members at once. Its zone's rules are those of std::chrono::get_tzdb(), so it
/// follows std::chrono::reload_tzdb().
class CREWPOOL_ADDON_API Cron {
 public:
  /// Reads `expression` in the local time zone: the one that TZ names, or else the system's.
  /// Throws std::invalid_argument, naming the field and the offending text, if the expression is
  /// invalid or longer than 1,024 bytes, or if that zone cannot be loaded.
  /// Thread-safe while no thread changes the environment.
  explicit Cron(std::string_view expression);

  /// Reads `expression` in an IANA time zone such as "Europe/Amsterdam", in any letter case.
  /// Throws std::invalid_argument for an expression as above, or if the zone is unknown.
  /// Thread-safe while no thread changes the environment.
  Cron(std::string_view expression, std::string_view iana_zone);

  /// Copies never throw. Moving copies too, so a moved-from Cron keeps its schedule.
  Cron(const Cron&) noexcept = default;
  /// Must not race with another use of its target.
  Cron& operator=(const Cron&) noexcept = default;

  /// The first run strictly after `after`, or nothing if there is none, as for 30 February.
  /// Accepts any `after`. Thread-safe; never throws. It blocks or allocates only to take up the
  /// rules of a reloaded database.
  std::optional<std::chrono::sys_seconds> next(std::chrono::sys_seconds after) const noexcept;

 private:
  struct CREWPOOL_HIDDEN Schedule;
  std::shared_ptr<const Schedule> schedule_;  // never null
};

}  // namespace crewpool
