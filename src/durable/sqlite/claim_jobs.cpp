// Each priority of each name is a queue in the index. A claim looks at the head of each, so jobs
// that are due later or have other names cost it nothing.
#include "durable/sqlite/claim_jobs.hpp"

#include <algorithm>
#include <tuple>

namespace crewpool::durable::detail::lite {
namespace {

struct Queue {
  const ClaimRequest::Name* of;
  std::int64_t priority;
  Time first_due;
};

std::vector<Queue> queues_in_order(Statements& statements, const ClaimRequest& request) {
  std::vector<Queue> queues;
  for (const ClaimRequest::Name& name : request.names) {
    if (!statements.run({"SELECT 1 FROM crewpool_paused WHERE name = $1", {name.name}}).empty())
      continue;
    for (std::int64_t below = priority_limit + 1;; below = queues.back().priority) {
      const Rows head =
          statements.run({"SELECT priority, due FROM crewpool_jobs INDEXED BY crewpool_jobs_queue"
                          " WHERE name = $1 AND priority < $2 AND due IS NOT NULL"
                          " ORDER BY priority DESC, due LIMIT 1",
                          {name.name, below}});
      if (head.empty()) break;
      queues.push_back({&name, head[0][0].number, head[0][1].as_time()});
    }
  }
  std::ranges::sort(
      queues, {}, [](const Queue& queue) { return std::tuple(-queue.priority, queue.first_due); });
  return queues;
}

std::int64_t live_leases(Statements& statements, std::string_view name, Time now) {
  return statements
      .run({"SELECT count(*) FROM crewpool_jobs INDEXED BY crewpool_jobs_limited"
            " WHERE name = $1 AND limited AND due > $2",
            {name, now}})[0][0]
      .number;
}

}  // namespace

void claim_jobs(Statements& statements, const ClaimRequest& request, ExchangeResult& result) {
  std::int64_t budget = request.budget;
  std::int64_t bytes = request.bytes;
  for (const auto& [name, priority, first_due] : queues_in_order(statements, request)) {
    if (first_due > result.now) {
      result.next_due = std::min(first_due, result.next_due.value_or(first_due));
      continue;
    }
    std::int64_t wanted = (budget + name->weight - 1) / name->weight;
    if (name->concurrency) {
      wanted =
          std::min(wanted, *name->concurrency - live_leases(statements, name->name, result.now));
    }
    if (wanted <= 0) continue;

    const Rows due = statements.run(
        {"SELECT id, length(payload) FROM crewpool_jobs INDEXED BY crewpool_jobs_queue"
         " WHERE name = $1 AND priority = $2 AND due <= $3 ORDER BY due, id LIMIT $4",
         {name->name, priority, result.now, wanted}});
    std::string ids = "[";
    for (const Row& row : due) {
      ids.append(ids.size() == 1 ? "" : ",").append(std::to_string(row[0].number));
      budget -= name->weight;
      bytes -= row[1].number;
      if (bytes <= 0) break;
    }
    ids += ']';
    for (Row& row : statements.run(
             {R"(
UPDATE crewpool_jobs SET token = $2, claimed_due = due, due = $3, limited = $4,
  crashes = CASE WHEN token IS NULL THEN crashes ELSE max(crashes, 1) END,
  scheduled_for = CASE WHEN cron IS NULL THEN coalesce(scheduled_for, due) ELSE scheduled_for END
WHERE id IN (SELECT value FROM json_each($1))
RETURNING id, name, payload, priority, attempts, crashes, claimed_due, scheduled_for, cancelled,
  cron, replan, context)",
              {ids, request.token, result.now + request.lease, name->concurrency.has_value()}})) {
      result.claimed.push_back(read_claimed(row));
    }
    if (budget <= 0 || bytes <= 0) return;
  }
}

}  // namespace crewpool::durable::detail::lite
