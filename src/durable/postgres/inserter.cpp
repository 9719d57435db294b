#include "durable/postgres/inserter.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace crewpool::durable::detail::pg {
namespace {

// Long enough for another replica's commit. A user's open transaction is not waited out here.
constexpr std::chrono::milliseconds key_wait{50};

Statement draw_ids(std::int64_t count) {
  return {"SELECT nextval('crewpool_jobs_id_seq') FROM generate_series(1, $1)", {count}};
}

Statement statement_for(const std::vector<Insertion*>& jobs, std::string sql) {
  static constexpr auto columns = std::to_array<Column>({{"job", Type::integer},
                                                         {"new_name", Type::text},
                                                         {"new_payload", Type::blob},
                                                         {"new_key", Type::blob},
                                                         {"new_priority", Type::integer},
                                                         {"at", Type::time},
                                                         {"delay", Type::span},
                                                         {"new_context", Type::blob}});
  Statement statement{.sql = std::move(sql), .columns = columns};
  statement.parameters.reserve(jobs.size() * columns.size());
  for (const Insertion* job : jobs) {
    statement.parameters.insert(
        statement.parameters.end(),
        {*job->id, job->name, Blob{job->payload}, blob_or_null(job->unique_key),
         std::int64_t{job->priority}, or_null(job->at), job->delay, Blob{job->context}});
  }
  return statement;
}

constexpr const char* insert_sql = R"(
INSERT INTO crewpool_jobs (id, name, payload, unique_key, priority, due, context)
SELECT job, new_name, new_payload, new_key, new_priority, coalesce(at, statement_timestamp() + delay),
  new_context
FROM @rows)";

// The job itself, or else the holder of its key. A sequence can go back in a failover, so the id
// alone does not prove that a row is this job.
constexpr const char* find_sql = R"(
SELECT coalesce(
  (SELECT CASE WHEN name = new_name AND payload = new_payload THEN id END FROM crewpool_jobs WHERE id = job),
  (SELECT id FROM crewpool_jobs WHERE name = new_name AND unique_key = new_key AND due IS NOT NULL
   LIMIT 1))
FROM @rows)";

}  // namespace

std::vector<std::optional<Enqueued>> Inserter::insert(std::span<Insertion* const> jobs,
                                                      Steady::time_point deadline) {
  // A job may be in the table already if it has a key, or has been sent before.
  std::vector<Insertion*> plain;
  std::vector<std::size_t> may_exist;
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    if (jobs[at]->id || jobs[at]->unique_key) {
      may_exist.push_back(at);
    } else {
      plain.push_back(jobs[at]);
    }
  }
  // Batches that take their keys in one order cannot deadlock.
  std::ranges::stable_sort(may_exist, {}, [&](std::size_t at) {
    return std::tie(jobs[at]->name, jobs[at]->unique_key);
  });

  std::vector<Statement> statements;
  const std::int64_t ids_to_draw = assign_ids(jobs, deadline);
  if (ids_to_draw > 0) statements.push_back(draw_ids(ids_to_draw));
  if (!plain.empty()) statements.push_back(statement_for(plain, insert_sql));
  Server::Limits limits{deadline};
  if (!may_exist.empty()) {
    std::vector<Insertion*> sorted;
    sorted.reserve(may_exist.size());
    for (const std::size_t at : may_exist) sorted.push_back(jobs[at]);
    statements.push_back(
        statement_for(sorted, std::string(insert_sql) + " ON CONFLICT DO NOTHING"));
    statements.push_back(statement_for(sorted, find_sql));
    limits.lock_wait = key_wait;
  }
  std::vector<Rows> answers;
  try {
    answers = server_.transact(statements, limits);
  } catch (const DatabaseError& error) {
    using enum DatabaseError::Kind;
    if (error.kind == outage) {
      const std::lock_guard lock(mutex_);
      spare_ids_.clear();  // the next server may give out the same ids
    }
    // A plain insert may have hit an id that is in use. The jobs have ids now, so the next try
    // sends them with ON CONFLICT.
    if (error.kind == refused && !plain.empty())
      return std::vector<std::optional<Enqueued>>(jobs.size());
    throw;
  }
  if (ids_to_draw > 0) add_spare_ids(answers.front());

  std::vector<std::optional<Enqueued>> results;
  results.reserve(jobs.size());
  for (const Insertion* job : jobs) results.emplace_back(Enqueued{*job->id, true});
  for (std::size_t line = 0; const std::size_t at : may_exist) {
    if (const Cell& found = answers.back()[line++][0]; !found.null) {
      results[at] = {found.number, found.number == *jobs[at]->id};
    } else {
      results[at].reset();
      jobs[at]->id.reset();
    }
  }
  return results;
}

// Gives an id to each job that has none. Returns how many spares to draw for the next batch.
std::int64_t Inserter::assign_ids(std::span<Insertion* const> jobs, Steady::time_point deadline) {
  const std::int64_t needed =
      std::ranges::count_if(jobs, [](const Insertion* job) { return !job->id; });
  std::unique_lock lock(mutex_);
  while (std::ssize(spare_ids_) < needed) {
    const Statement draw = draw_ids(needed - std::ssize(spare_ids_));
    lock.unlock();
    add_spare_ids(server_.run(draw, deadline));
    lock.lock();
  }
  for (Insertion* job : jobs) {
    if (job->id) continue;
    job->id = spare_ids_.front();
    spare_ids_.pop_front();
  }
  constexpr std::int64_t fewest_to_draw = 16;  // so that most lone jobs need no such statement
  return std::ssize(spare_ids_) < needed ? std::max(needed, fewest_to_draw) : 0;
}

void Inserter::add_spare_ids(const Rows& ids) {
  const std::lock_guard lock(mutex_);
  for (const Row& row : ids) spare_ids_.push_back(row[0].number);
}

}  // namespace crewpool::durable::detail::pg
