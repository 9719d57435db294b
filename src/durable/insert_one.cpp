#include "durable/insert_one.hpp"

#include <utility>

#include "durable/checks.hpp"

namespace crewpool::durable::detail {

Enqueued insert_one(const RunStatement& run, const Insertion& job, Time now) {
  // The holder of the key may finish between the two statements.
  while (true) {
    const Rows added =
        run({"INSERT INTO crewpool_jobs (name, payload, unique_key, priority, due, context)"
             " VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING id",
             {job.name, Blob{job.payload}, blob_or_null(job.unique_key), std::int64_t{job.priority},
              job.at.value_or(now + job.delay), Blob{job.context}}});
    if (!added.empty()) return {added[0][0].number, true};
    const Rows holder =
        run({"SELECT id FROM crewpool_jobs WHERE name = $1 AND unique_key = $2 AND due IS NOT NULL",
             {job.name, blob_or_null(job.unique_key)}});
    if (!holder.empty()) return {holder[0][0].number, false};
  }
}

Enqueued enqueue_through(const RunStatement& run, NewJob job, const std::string& now_sql) {
  check_job(job);
  const Row found = run({"SELECT max(version), " + now_sql + " FROM crewpool_schema"}).front();
  needs_migration(found[0].number, false);
  return insert_one(run, to_insertion(std::move(job)), found[1].as_time());
}

}  // namespace crewpool::durable::detail
