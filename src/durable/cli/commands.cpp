#include "durable/cli/commands.hpp"

#include <crewpool/durable/postgres.hpp>
#include <crewpool/durable/sqlite.hpp>

#include <fstream>
#include <iostream>

#include "durable/cli/report.hpp"
#include "durable/cli/values.hpp"
#include "durable/text.hpp"

namespace crewpool::durable::cli {
namespace {

using detail::escaped;

JobFilter filter_of(const Arguments& given) {
  JobFilter filter{.name = given.name};
  if (given.id) filter.id = number_of<std::int64_t>(*given.id);
  if (given.state) filter.state = state_of(*given.state);
  return filter;
}

std::size_t limit_of(const Arguments& given) {
  const auto limit = number_of<std::int64_t>(given.limit);
  if (limit < 1 || limit > 1'000'000) refuse("a limit from 1 to 1000000", given.limit);
  return static_cast<std::size_t>(limit);
}

// Reads one byte more than fits, so that a file that is too long, or endless, is refused.
std::string read_payload(const std::string& path) {
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  std::istream& input = path == "-" ? std::cin : file;
  std::string bytes(payload_limit + 1, '\0');
  input.read(bytes.data(), std::ssize(bytes));
  if (input.bad() || (input.fail() && !input.eof()))
    throw std::runtime_error("cannot read " + escaped(path));
  if (!input.eof())
    throw std::runtime_error("a payload has at most " + std::to_string(payload_limit) + " bytes");
  bytes.resize(static_cast<std::size_t>(input.gcount()));
  return bytes;
}

Store open_store(const Arguments& given, bool migrate = false) {
  const std::string address = trimmed(given.store);
  if (address.empty()) throw UsageError("name the store with --store or CREWPOOL_STORE");
  const std::size_t equals = address.find('=');
  const bool has_pairs = equals != std::string::npos && address.find_first_of("/.") > equals;
  if (address.contains("://") || has_pairs) {
#ifdef WITH_POSTGRES
    return postgres(address, {.migrate = migrate});
#endif
  } else {
#ifdef WITH_SQLITE
    return sqlite(address, {.migrate = migrate});
#endif
  }
#if !defined(WITH_POSTGRES) || !defined(WITH_SQLITE)
  throw std::runtime_error("this program was built without the library for that store");
#endif
}

Record enqueue_job(const Arguments& given) {
  NewJob job{.name = *given.name,
             .payload = given.payload_file ? read_payload(*given.payload_file) : given.payload,
             .priority = number_of<int>(given.priority),
             .unique_key = given.key};
  if (given.delay) job.due = span_of(*given.delay);
  if (given.at) job.due = time_of(*given.at);
  ThreadPool pool(1);
  // The end of the Jobs gives up on a database that has failed, which get() would wait out.
  const Enqueued result =
      [&] { return Jobs(open_store(given), pool).enqueue(std::move(job)); }().get();
  return {{"id", result.id}, {"inserted", result.inserted}};
}

Record change_jobs(const std::string& command, const JobFilter& filter, const Arguments& given) {
  if (!given.id && !given.name && !given.state && !given.all) {
    throw UsageError(command + " needs an id, --name, --state or --all");
  }
  const Store store = open_store(given);
  const bool retries = command == "retry";
  const std::size_t count = retries ? store.retry(filter) : store.cancel(filter);
  if (count == 0 && filter.id) {
    throw std::runtime_error(store.find(*filter.id) && retries
                                 ? "that job is not dead, or its unique key is taken"
                                 : "there is no such job");
  }
  return {{retries ? "retried" : "cancelled", static_cast<std::int64_t>(count)}};
}

template <class T>
std::vector<Record> records_of(const std::vector<T>& all) {
  std::vector<Record> records;
  records.reserve(all.size());
  for (const T& each : all) records.push_back(record_of(each));
  return records;
}

}  // namespace

std::string perform(const std::string& command, const Arguments& given) {
  const Report report(given.json);
  const JobFilter filter = filter_of(given);
  if (command == "counts") {
    return report.many(
        records_of(open_store(given).counts()),
        {"name", "scheduled", "due", "running", "dead", "oldest_due_seconds", "paused"});
  }
  if (command == "list") {
    const std::size_t limit = limit_of(given);
    const auto after = number_of<std::int64_t>(given.after);
    return report.many(records_of(open_store(given).list(filter, limit, after)),
                       {"id", "name", "state", "attempts", "due", "payload", "last_error"});
  }
  if (command == "show") {
    const std::optional<JobRecord> job = open_store(given).find(*filter.id);
    if (!job) throw std::runtime_error("there is no such job; one that succeeds is deleted");
    return report.one(record_of(*job));
  }
  if (command == "enqueue") return report.one(enqueue_job(given));
  if (command == "retry" || command == "cancel") {
    return report.one(change_jobs(command, filter, given));
  }
  if (command == "prune") {
    const Duration age = span_of(given.age);
    return report.one(
        {{"pruned", static_cast<std::int64_t>(open_store(given).prune(age, filter))}});
  }
  if (command == "migrate") {
    open_store(given, true);
    return report.one({{"version", std::int64_t{schema_version}}});
  }
  const bool pauses = command == "pause";
  (open_store(given).*(pauses ? &Store::pause : &Store::resume))(*given.name);
  return report.one({{"name", escaped(*given.name)}, {"paused", pauses}});
}

}  // namespace crewpool::durable::cli
