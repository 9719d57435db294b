#include "durable/writes.hpp"

#include <array>

namespace crewpool::durable::detail {
namespace {

Statement renew(const std::vector<Renewal>& renewals, Micros lease) {
  static constexpr auto columns = std::to_array<Column>({{"job", Type::integer},
                                                         {"claim", Type::integer},
                                                         {"new_attempts", Type::integer},
                                                         {"new_crashes", Type::integer},
                                                         {"lease", Type::span}});
  Statement statement{.sql = R"(
UPDATE crewpool_jobs
SET due = statement_timestamp() + lease, attempts = new_attempts, crashes = new_crashes
FROM @rows WHERE @ids AND id = job AND token = claim RETURNING id, token, cancelled)",
                      .columns = columns};
  for (const Renewal& each : renewals) {
    statement.parameters.insert(statement.parameters.end(),
                                {each.fence.id, each.fence.token, std::int64_t{each.attempts},
                                 std::int64_t{each.crashes}, lease});
  }
  return statement;
}

Statement release(const std::vector<Release>& releases) {
  static constexpr auto columns = std::to_array<Column>({{"job", Type::integer},
                                                         {"claim", Type::integer},
                                                         {"new_due", Type::time},
                                                         {"new_scheduled_for", Type::time},
                                                         {"new_attempts", Type::integer},
                                                         {"new_crashes", Type::integer},
                                                         {"error", Type::blob},
                                                         {"claimed_cron", Type::text},
                                                         {"new_replan", Type::boolean}});
  Statement statement{.sql = R"(
UPDATE crewpool_jobs SET token = NULL, claimed_due = NULL, limited = false,
  due = CASE WHEN cron <> claimed_cron THEN statement_timestamp() ELSE new_due END,
  replan = CASE WHEN cron <> claimed_cron THEN true ELSE new_replan END,
  scheduled_for = new_scheduled_for, attempts = new_attempts, crashes = new_crashes,
  last_error = coalesce(error, last_error),
  failed_at = CASE WHEN error IS NULL THEN failed_at ELSE statement_timestamp() END
FROM @rows WHERE @ids AND id = job AND token = claim AND NOT cancelled)",
                      .columns = columns};
  for (const Release& each : releases) {
    statement.parameters.insert(
        statement.parameters.end(),
        {each.fence.id, each.fence.token, or_null(each.due), or_null(each.scheduled_for),
         std::int64_t{each.attempts}, std::int64_t{each.crashes}, blob_or_null(each.error),
         or_null(each.cron), each.replan});
  }
  return statement;
}

// It follows release(), after which only the cancelled ones of `releases` still have their token.
Statement remove(const std::vector<Fence>& removals, const std::vector<Release>& releases) {
  static constexpr auto columns =
      std::to_array<Column>({{"job", Type::integer}, {"claim", Type::integer}});
  Statement statement{.sql = R"(
DELETE FROM crewpool_jobs WHERE @ids AND EXISTS (SELECT 1 FROM @rows WHERE job = id AND claim = token))",
                      .columns = columns};
  const auto add = [&](const Fence& fence) {
    statement.parameters.insert(statement.parameters.end(), {fence.id, fence.token});
  };
  for (const Fence& each : removals) add(each);
  for (const Release& each : releases) add(each.fence);
  return statement;
}

}  // namespace

std::vector<Statement> Writes::statements(Micros lease) const {
  std::vector<Statement> all;
  if (!renewals.empty()) all.push_back(renew(renewals, lease));
  if (!releases.empty()) all.push_back(release(releases));
  if (!releases.empty() || !removals.empty()) all.push_back(remove(removals, releases));
  return all;
}

Renewed Writes::read_renewed(const std::vector<Rows>& results) const {
  Renewed renewed;
  if (renewals.empty()) return renewed;
  for (const Row& row : results.front()) {
    renewed.emplace(Fence{row[0].number, row[1].number}, row[2].number != 0);
  }
  return renewed;
}

}  // namespace crewpool::durable::detail
