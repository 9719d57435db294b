// Cron expressions for the scheduler. Link crewpool::cron; docs/cron.md has the syntax.
#pragma once

#include <crewpool/platform/hide_macros.hpp>

#include <crewpool/crewpool.hpp>
#include <crewpool/platform/export.hpp>

#include <chrono>
#include <format>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace crewpool {

/// The system that an expression was written for. The same text can mean different times in two.
enum class CronDialect {
  automatic,   ///< Goes by the form of the text, and refuses text whose form leaves a doubt.
  crontab,     ///< Five fields. Sunday is 0 or 7.
  spring,      ///< Six fields, from the second. Sunday is 0 or 7.
  quartz,      ///< Six fields, from the second, and an optional year. Sunday is 1.
  kubernetes,  ///< Five fields. Sunday is 0, and a day field of `*/2` counts as restricted.
  aws,         ///< Five fields and a year, with or without `cron(...)` around them. Sunday is 1.
};

/// A cron expression in a time zone.
///
/// The constructors throw std::invalid_argument, naming the field and the offending text, if the
/// expression is invalid, ambiguous or longer than 1,024 bytes, or if the zone cannot be loaded.
/// They are thread-safe while no thread changes the environment. An expression that starts with
/// `CRON_TZ=zone` or `TZ=zone` is read in that zone, whichever constructor takes it.
///
/// A Cron is an immutable value. Copies share one parsed expression, and any number of threads may
/// call its const members at once. Its zone's rules are those of std::chrono::get_tzdb(), so it
/// follows std::chrono::reload_tzdb().
///
/// std::format gives text such as `CRON_TZ=Europe/Rome 0 6 * * *`, with the options of a string.
/// Read in the same dialect, that text gives the same schedule.
class CREWPOOL_ADDON_API Cron {
 public:
  /// Reads `expression` in the local time zone: the one that TZ names, or else the system's.
  /// An AWS expression is read in UTC, as AWS reads it.
  explicit Cron(std::string_view expression, CronDialect dialect = CronDialect::automatic);

  /// Reads `expression` in an IANA time zone such as "Europe/Amsterdam", in any letter case.
  Cron(std::string_view expression, std::string_view iana_zone,
       CronDialect dialect = CronDialect::automatic);

  /// Reads `expression` in `zone`, which must not be null. Keeps the zone's name, not the pointer.
  Cron(std::string_view expression, const std::chrono::time_zone* zone,
       CronDialect dialect = CronDialect::automatic);

  /// Copies never throw. Moving copies too, so a moved-from Cron keeps its schedule.
  Cron(const Cron&) noexcept = default;
  /// Must not race with another use of its target.
  Cron& operator=(const Cron&) noexcept = default;

  /// The first run strictly after `after`, or nothing if there is none, as for 30 February.
  /// Accepts any `after`. Thread-safe; never throws. It blocks or allocates only to take up the
  /// rules of a reloaded database.
  std::optional<std::chrono::sys_seconds> next(std::chrono::sys_seconds after) const noexcept;

  /// The same for a time of any precision, such as `system_clock::now()`. NaN gives nothing.
  template <class Span>
  std::optional<std::chrono::sys_seconds> next(std::chrono::sys_time<Span> after) const noexcept {
    using std::chrono::seconds;
    // A coarser unit can overflow seconds. No search reaches as far as this bound.
    constexpr seconds bound = std::chrono::years(2'000'000'000);
    const double roughly = std::chrono::duration<double>(after.time_since_epoch()).count();
    if (!(roughly < static_cast<double>(bound.count()))) return std::nullopt;
    if (-roughly > static_cast<double>(bound.count()))
      return next(std::chrono::sys_seconds(-bound));
    return next(std::chrono::floor<seconds>(after));
  }

  /// The expression, with single blanks and no zone prefix. Valid while a copy of this Cron lives.
  std::string_view expression() const noexcept;
  /// The IANA name of the zone in use. Valid while a copy of this Cron lives.
  std::string_view zone() const noexcept;
  /// The dialect that the expression was read in, which is never `automatic`.
  CronDialect dialect() const noexcept;

 private:
  struct CREWPOOL_HIDDEN Schedule;
  std::shared_ptr<const Schedule> schedule_;  // never null
};

}  // namespace crewpool

/// @cond INTERNAL
template <>
struct std::formatter<crewpool::Cron> : std::formatter<std::string_view> {
  template <class Context>
  auto format(const crewpool::Cron& cron, Context& context) const {
    std::string text = "CRON_TZ=";
    text.append(cron.zone()).append(" ").append(cron.expression());
    return std::formatter<std::string_view>::format(text, context);
  }
};
/// @endcond

#include <crewpool/platform/restore_macros.hpp>
