// An operator's requests, in SQL that both databases take.
#include <crewpool/durable/store.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <utility>

#include "durable/backend.hpp"
#include "durable/checks.hpp"

namespace crewpool::durable {
namespace {

using detail::Backend;
using detail::Row;
using detail::Rows;
using detail::Statement;

// The number of a row's JobState.
constexpr std::string_view state_sql =
    "CASE WHEN due IS NULL THEN 3 WHEN due <= statement_timestamp() THEN 1"
    " WHEN token IS NULL THEN 0 ELSE 2 END";

// A WHERE clause, and its parameters.
class Condition {
 public:
  explicit Condition(const JobFilter& filter = {}) {
    if (filter.id) add("id =", *filter.id);
    if (filter.name) {
      detail::check_name(*filter.name);
      add("name =", *filter.name);
    }
    if (filter.state)
      add(std::string(state_sql) + " =", std::int64_t{std::to_underlying(*filter.state)});
  }

  void add(const std::string& comparison, detail::Parameter value) {
    parameters_.push_back(value);
    sql_ += " AND " + comparison + " $" + std::to_string(parameters_.size());
  }

  Condition within(std::int64_t first, std::int64_t last) const {
    Condition narrower = *this;
    narrower.add("id >=", first);
    narrower.add("id <=", last);
    return narrower;
  }

  Statement between(const std::string& before, const std::string& after) const {
    return {before + sql_ + after, parameters_};
  }

 private:
  std::string sql_ = " WHERE true";
  std::vector<detail::Parameter> parameters_;
};

Backend& usable(const std::shared_ptr<Backend>& backend) {
  backend->refuse_if_inherited();
  return *backend;
}

Rows write(Backend& backend, const Statement& statement) {
  return std::move(backend.write({&statement, 1}).front());
}

void send_hint(Backend& backend, std::string_view hint) {
  const std::array hints{std::string(hint)};
  backend.hint_locally(hints);
  backend.broadcast(hints, backend.default_deadline());
}

// Calls `visit(first, last)` for ranges of ids, each of which has up to `size` matching jobs. One
// statement over a large table would hold its locks for longer than replicas can wait to renew
// their leases. Jobs that are added meanwhile do not prolong the walk.
template <class Visit>
void in_ranges(Backend& backend, const Condition& condition, int size, Visit visit) {
  const Row ends = backend
                       .query({"SELECT (SELECT min(id) FROM crewpool_jobs),"
                               " (SELECT max(id) FROM crewpool_jobs)"})
                       .front();
  if (ends[0].null) return;
  const std::int64_t end = ends[1].number;
  for (std::int64_t first = ends[0].number;;) {
    const Rows next =
        backend.query(condition.within(first, end)
                          .between("SELECT id FROM crewpool_jobs",
                                   " ORDER BY id LIMIT 1 OFFSET " + std::to_string(size)));
    visit(first, next.empty() ? end : next[0][0].number - 1);
    if (next.empty()) return;
    first = next[0][0].number;
  }
}

constexpr int rows_to_write = 2'000;
constexpr int rows_to_read = 100'000;

JobRecord read_record(Row& row) {
  return {.id = row[0].number,
          .name = std::move(row[1].bytes),
          .payload = std::move(row[2].bytes),
          .state = static_cast<JobState>(row[3].number),
          .priority = row[4].as_int(),
          .attempts = row[5].as_int(),
          .unique_key = row[6].take_optional_bytes(),
          .scheduled_for = row[7].optional_time(),
          .due = row[8].optional_time(),
          .failed_at = row[9].optional_time(),
          .last_error = row[10].take_optional_bytes(),
          .cron = row[11].take_optional_bytes(),
          .context = std::move(row[12].bytes)};
}

}  // namespace

std::string_view to_string(JobState state) noexcept {
  constexpr std::array<std::string_view, 4> names{"scheduled", "due", "running", "dead"};
  const auto index = static_cast<std::size_t>(state);
  return index < names.size() ? names[index] : "unknown";
}

std::vector<NameCounts> Store::counts() const {
  std::string sql = "SELECT name";
  for (const char* state : {"0", "1", "2", "3"}) {
    sql += ", count(*) FILTER (WHERE " + std::string(state_sql) + " = " + state + ")";
  }
  sql += ", min(due), statement_timestamp() FROM crewpool_jobs";

  std::map<std::string, NameCounts> by_name;
  const auto add = [&](const Row& row) {
    const auto count = [&](std::size_t at) { return static_cast<std::uint64_t>(row[at].number); };
    NameCounts& counts = by_name[row[0].bytes];
    counts.name = row[0].bytes;
    counts.scheduled += count(1);
    counts.due += count(2);
    counts.running += count(3);
    counts.dead += count(4);
    if (count(2) == 0) return;
    counts.oldest_due = std::max(counts.oldest_due, row[6].as_time() - row[5].as_time());
  };
  const Condition any;
  in_ranges(usable(backend_), any, rows_to_read, [&](std::int64_t first, std::int64_t last) {
    std::ranges::for_each(backend_->query(any.within(first, last).between(sql, " GROUP BY name")),
                          add);
  });
  for (const Row& row : backend_->query({"SELECT name FROM crewpool_paused"})) {
    NameCounts& counts = by_name[row[0].bytes];
    counts.name = row[0].bytes;
    counts.paused = true;
  }
  std::vector<NameCounts> all;
  all.reserve(by_name.size());
  for (auto& [name, counts] : by_name) all.push_back(std::move(counts));
  return all;
}

std::vector<JobRecord> Store::list(const JobFilter& filter, std::size_t limit,
                                   std::int64_t after) const {
  Condition condition(filter);
  condition.add("id >", after);
  limit = std::min<std::size_t>(limit, std::numeric_limits<int>::max());
  std::vector<JobRecord> records;
  for (Row& row : usable(backend_).query(condition.between(
           "SELECT id, name, payload, " + std::string(state_sql) +
               ", priority, attempts, unique_key, coalesce(scheduled_for, due), due, failed_at,"
               " last_error, cron, context FROM crewpool_jobs",
           " ORDER BY id LIMIT " + std::to_string(limit)))) {
    records.push_back(read_record(row));
  }
  return records;
}

std::optional<JobRecord> Store::find(std::int64_t id) const {
  std::vector<JobRecord> found = list({.id = id}, 1);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::size_t Store::retry(const JobFilter& filter) const {
  static constexpr const char* revive = R"(
UPDATE crewpool_jobs SET due = statement_timestamp(), attempts = 0
WHERE due IS NULL AND id IN (SELECT min(id) FROM crewpool_jobs AS dead)";
  static constexpr const char* one_for_each_free_key = R"(
  GROUP BY name, unique_key, CASE WHEN unique_key IS NULL THEN id END
  HAVING (SELECT id FROM crewpool_jobs AS live WHERE live.name = dead.name
          AND live.unique_key = dead.unique_key AND live.due IS NOT NULL LIMIT 1) IS NULL)
RETURNING id)";
  Condition dead(filter);
  dead.add("(due IS NULL) =", true);
  std::size_t count = 0;
  in_ranges(usable(backend_), dead, rows_to_write, [&](std::int64_t first, std::int64_t last) {
    const Condition range = dead.within(first, last);
    count += write(*backend_, range.between(revive, one_for_each_free_key)).size();
  });
  if (count > 0) send_hint(*backend_, detail::any_name);
  return count;
}

std::size_t Store::cancel(const JobFilter& filter) const {
  const Condition chosen(filter);
  JobFilter stateless = filter;
  stateless.state.reset();
  const Condition in_any_state(stateless);
  std::size_t count = 0;
  in_ranges(usable(backend_), chosen, rows_to_write, [&](std::int64_t first, std::int64_t last) {
    // Marking comes first, since it locks the rows against claims. A marked job gives up its key
    // and its schedule at once, so that a successor is not taken for it.
    const Condition range = chosen.within(first, last);
    const std::array statements{
        range.between("UPDATE crewpool_jobs SET cancelled = true, unique_key = NULL, cron = NULL",
                      " RETURNING token"),
        in_any_state.within(first, last)
            .between("DELETE FROM crewpool_jobs",
                     " AND cancelled AND (token IS NULL OR due <= statement_timestamp())")};
    const Rows marked = std::move(backend_->write(statements).front());
    if (std::ranges::any_of(marked, [](const Row& row) { return !row[0].null; })) {
      send_hint(*backend_, detail::cancellation);
    }
    count += marked.size();
  });
  return count;
}

std::size_t Store::prune(Duration age, const JobFilter& filter) const {
  detail::require(age >= Duration::zero(), "the age to prune at cannot be negative");
  Condition old(filter);
  const Rows now = usable(backend_).query({"SELECT statement_timestamp()"});
  old.add("(due IS NULL) =", true);
  old.add("failed_at <=", now[0][0].as_time() - detail::micros(age));
  std::size_t count = 0;
  in_ranges(*backend_, old, rows_to_write, [&](std::int64_t first, std::int64_t last) {
    const Condition range = old.within(first, last);
    count += write(*backend_, range.between("DELETE FROM crewpool_jobs", " RETURNING id")).size();
  });
  return count;
}

void Store::pause(const std::string& name) const {
  detail::check_name(name);
  write(usable(backend_),
        {"INSERT INTO crewpool_paused VALUES ($1) ON CONFLICT DO NOTHING", {name}});
}

void Store::resume(const std::string& name) const {
  detail::check_name(name);
  write(usable(backend_), {"DELETE FROM crewpool_paused WHERE name = $1", {name}});
  send_hint(*backend_, name);
}

void Store::notify(const std::string& name) const {
  detail::check_name(name);
  send_hint(usable(backend_), name);
}

}  // namespace crewpool::durable
