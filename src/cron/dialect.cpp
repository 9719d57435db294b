#include "cron/dialect.hpp"

#include <string>
#include <utility>

#include "cron/text.hpp"

namespace crewpool::cron {
namespace {

constexpr Dialect crontab_traits{.name = "crontab",
                                 .layout = "minute hour day month weekday",
                                 .min_fields = 5,
                                 .max_fields = 5,
                                 .week = Week::sunday_0_to_sunday_7,
                                 .day_fields = DayFields::either_unless_a_star_leads};

constexpr Dialect spring_traits{.name = "Spring",
                                .layout = "second minute hour day month weekday",
                                .min_fields = 6,
                                .max_fields = 6,
                                .week = Week::monday_1_to_sunday_7,
                                .day_fields = DayFields::both,
                                .has_second = true};

constexpr Dialect quartz_traits{.name = "Quartz",
                                .layout = "second minute hour day month weekday [year]",
                                .min_fields = 6,
                                .max_fields = 7,
                                .week = Week::sunday_1_to_saturday_7,
                                .day_fields = DayFields::only_one,
                                .has_second = true,
                                .has_macros = false,
                                .has_quartz_items = true};

constexpr Dialect kubernetes_traits{.name = "Kubernetes",
                                    .layout = crontab_traits.layout,
                                    .min_fields = 5,
                                    .max_fields = 5,
                                    .week = Week::sunday_0_to_saturday_6,
                                    .day_fields = DayFields::either_unless_one_is_open,
                                    .has_day_rules = false,
                                    .question_mark_is_star = true};

constexpr Dialect aws_traits{.name = "AWS",
                             .layout = "minute hour day month weekday year",
                             .min_fields = 6,
                             .max_fields = 6,
                             .week = Week::sunday_1_to_saturday_7,
                             .day_fields = DayFields::only_one,
                             .has_macros = false,
                             .has_quartz_items = true};

}  // namespace

const Dialect& traits_of(CronDialect dialect) {
  switch (dialect) {
    case CronDialect::crontab:
      return crontab_traits;
    case CronDialect::spring:
      return spring_traits;
    case CronDialect::quartz:
      return quartz_traits;
    case CronDialect::kubernetes:
      return kubernetes_traits;
    case CronDialect::aws:
      return aws_traits;
    case CronDialect::automatic:
      break;
  }
  refuse("dialect", std::to_string(std::to_underlying(dialect)), "no such CronDialect");
}

}  // namespace crewpool::cron
