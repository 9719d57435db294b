#include <crewpool/cron.hpp>

#include <string>
#include <utility>

#include "cron/expression.hpp"
#include "cron/local_zone.hpp"
#include "cron/next_run.hpp"
#include "cron/pattern.hpp"
#include "cron/zone.hpp"
#include "cron/zone_name.hpp"

namespace crewpool {

struct Cron::Schedule {
  Schedule(std::string_view expression, std::string zone_name)
      : pattern(cron::parse_expression(expression)),
        zone(std::move(zone_name)),
        can_match(cron::can_match(pattern)) {}

  cron::Pattern pattern;
  cron::Zone zone;
  bool can_match;
};

Cron::Cron(std::string_view expression)
    : schedule_(std::make_shared<Schedule>(expression, cron::local_zone_name())) {}

Cron::Cron(std::string_view expression, std::string_view iana_zone)
    : schedule_(std::make_shared<Schedule>(expression, cron::checked_zone_name(iana_zone))) {}

std::optional<std::chrono::sys_seconds> Cron::next(std::chrono::sys_seconds after) const noexcept {
  if (!schedule_->can_match) return std::nullopt;
  return cron::next_run(schedule_->pattern, schedule_->zone.offsets(), after);
}

}  // namespace crewpool
