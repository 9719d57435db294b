#include <crewpool/cron.hpp>

#include "cron/expression.hpp"
#include "cron/next_run.hpp"
#include "cron/pattern.hpp"
#include "cron/zone.hpp"

namespace crewpool {

struct Cron::Schedule {
  Schedule(std::string_view expression, cctz::time_zone time_zone)
      : pattern(cron::parse_expression(expression)),
        zone(time_zone),
        can_match(cron::can_match(pattern)) {}

  cron::Pattern pattern;
  cctz::time_zone zone;
  bool can_match;
};

Cron::Cron(std::string_view expression)
    : schedule_(std::make_shared<Schedule>(expression, cron::local_zone())) {}

Cron::Cron(std::string_view expression, std::string_view iana_zone)
    : schedule_(std::make_shared<Schedule>(expression, cron::named_zone(iana_zone))) {}

std::optional<std::chrono::sys_seconds> Cron::next(std::chrono::sys_seconds after) const noexcept {
  if (!schedule_->can_match) return std::nullopt;
  return cron::next_run(schedule_->pattern, schedule_->zone, after);
}

}  // namespace crewpool
