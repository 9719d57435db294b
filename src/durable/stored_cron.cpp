#include "durable/stored_cron.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

namespace crewpool::durable::detail {
namespace {

using DialectName = std::pair<CronDialect, std::string_view>;
constexpr std::array<DialectName, 5> dialect_names{{{CronDialect::crontab, "crontab"},
                                                    {CronDialect::spring, "spring"},
                                                    {CronDialect::quartz, "quartz"},
                                                    {CronDialect::kubernetes, "kubernetes"},
                                                    {CronDialect::aws, "aws"}}};

// An unchanged row is left alone, so an overdue run survives. A claimed one keeps its lease.
constexpr const char* upsert_schedule = R"(
INSERT INTO crewpool_jobs (name, cron, replan, due) VALUES ($1, $2, true, statement_timestamp())
ON CONFLICT (name) WHERE cron IS NOT NULL DO UPDATE SET cron = excluded.cron, replan = true,
  attempts = CASE WHEN crewpool_jobs.due IS NULL THEN 0 ELSE crewpool_jobs.attempts END,
  due = CASE WHEN crewpool_jobs.token IS NULL THEN excluded.due ELSE crewpool_jobs.due END
WHERE crewpool_jobs.cron <> excluded.cron)";

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

}  // namespace

std::string to_stored(const Cron& cron) {
  std::string text(std::ranges::find(dialect_names, cron.dialect(), &DialectName::first)->second);
  return text.append(" ").append(cron.zone()).append(" ").append(cron.expression());
}

std::optional<Cron> from_stored(std::string_view text) {
  const auto* const dialect =
      std::ranges::find(dialect_names, take_word(text), &DialectName::second);
  if (dialect == dialect_names.end()) return std::nullopt;
  const std::string_view zone = take_word(text);
  try {
    return Cron(text, zone, dialect->first);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

void store_schedules(Backend& backend, const Registrations& registrations) {
  // One transaction each: two rows locked by name could deadlock with a replica that locks by id.
  for (const auto& [name, registration] : registrations) {
    if (!registration.cron) continue;
    const std::string text = to_stored(*registration.cron);
    const std::array statements{
        Statement{upsert_schedule, {name, text}},
        Statement{"UPDATE crewpool_jobs SET priority = $2"
                  " WHERE name = $1 AND cron IS NOT NULL AND priority <> $2",
                  {name, std::int64_t{registration.priority}}}};
    backend.write(statements);
  }
}

}  // namespace crewpool::durable::detail
