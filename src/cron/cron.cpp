#include <crewpool/cron.hpp>

#include <optional>
#include <string>
#include <utility>

#include "cron/expression.hpp"
#include "cron/form.hpp"
#include "cron/local_zone.hpp"
#include "cron/next_run.hpp"
#include "cron/pattern.hpp"
#include "cron/text.hpp"
#include "cron/zone.hpp"
#include "cron/zone_name.hpp"
#include "cron/zone_prefix.hpp"

namespace crewpool {
namespace {

std::string zone_in_use(std::optional<std::string_view> prefixed, std::optional<std::string> given,
                        CronDialect dialect) {
  if (prefixed) return cron::checked_zone_name(*prefixed);
  if (given) return std::move(*given);
  return dialect == CronDialect::aws ? std::string(cron::utc_name) : cron::local_zone_name();
}

std::string_view name_of_zone(const std::chrono::time_zone* zone) {
  if (zone == nullptr) cron::refuse(cron::zone_subject, "", "the time_zone pointer is null");
  return zone->name();
}

}  // namespace

struct Cron::Schedule {
  static std::shared_ptr<const Schedule> read(std::string_view text, CronDialect named,
                                              std::optional<std::string> given_zone) {
    const auto [prefixed_zone, rest] =
        cron::split_zone_prefix(cron::checked_input(cron::expression_subject, text));
    const cron::Form form = cron::read_form(rest, named);
    return std::make_shared<Schedule>(
        form, zone_in_use(prefixed_zone, std::move(given_zone), form.dialect));
  }

  Schedule(const cron::Form& form, std::string zone_name)
      : pattern(cron::parse_fields(form.fields)),
        zone(std::move(zone_name)),
        can_match(cron::can_match(pattern)),
        dialect(form.dialect),
        expression(form.text) {}

  cron::Pattern pattern;
  cron::Zone zone;
  bool can_match;
  CronDialect dialect;
  std::string expression;
};

Cron::Cron(std::string_view expression, CronDialect dialect)
    : schedule_(Schedule::read(expression, dialect, std::nullopt)) {}

Cron::Cron(std::string_view expression, std::string_view iana_zone, CronDialect dialect)
    : schedule_(Schedule::read(expression, dialect, cron::checked_zone_name(iana_zone))) {}

Cron::Cron(std::string_view expression, const std::chrono::time_zone* zone, CronDialect dialect)
    : Cron(expression, name_of_zone(zone), dialect) {}

std::optional<std::chrono::sys_seconds> Cron::next(std::chrono::sys_seconds after) const noexcept {
  if (!schedule_->can_match) return std::nullopt;
  return cron::next_run(schedule_->pattern, schedule_->zone.offsets(), after);
}

std::string_view Cron::expression() const noexcept { return schedule_->expression; }
std::string_view Cron::zone() const noexcept { return schedule_->zone.name(); }
CronDialect Cron::dialect() const noexcept { return schedule_->dialect; }

}  // namespace crewpool
