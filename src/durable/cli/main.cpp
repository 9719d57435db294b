// crewpool-jobs: an operator's view of a job store. It exits with 1 if a request fails or its job
// does not exist, and with 2 for a bad command line.
#include <crewpool/durable/postgres.hpp>
#include <crewpool/durable/sqlite.hpp>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

#include "durable/cli/report.hpp"
#include "durable/text.hpp"

namespace crewpool::durable::cli {
namespace {

using detail::escaped;

// What the command line gave.
struct Arguments {
  std::string store;
  bool json = false;
  std::optional<std::string> id, name, state;
  bool all = false;
  std::size_t limit = 100;
  std::string after = "0";
  std::string payload;
  std::optional<std::string> payload_file, key, delay, at;
  std::string priority = "0";
  std::string age;
};

std::string trimmed(const std::string& text) { return CLI::detail::trim_copy(text); }

[[noreturn]] void refuse(const std::string& expected, const std::string& given) {
  throw CLI::ValidationError("expected " + expected + ", not \"" + given + "\"");
}

// CLI11 would read 010 as eight, and so pick the wrong job.
template <class T>
T number_of(const std::string& given) {
  const std::string text = trimmed(given);
  T number{};
  const char* end = text.data() + text.size();
  const auto read = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, number);
  if (read.ec != std::errc() || read.ptr != end) refuse("a whole number", given);
  return number;
}

Duration span_of(const std::string& given) {
  static const std::map<std::string, double> units{{"ms", 0.001}, {"s", 1},    {"m", 60},
                                                   {"min", 60},   {"h", 3600}, {"d", 86400}};
  const std::string text = CLI::detail::to_lower(trimmed(given));
  double number = 0;
  const auto read =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const auto unit = units.find(trimmed(read.ptr));
  if (read.ec != std::errc() || !(number >= 0) || unit == units.end())
    refuse("a span such as 90s, 15m, 2h or 7d", given);
  return std::chrono::duration<double>(number * unit->second);
}

Deadline time_of(const std::string& given) {
  std::string text = trimmed(given);
  if (text.size() > 10) text[10] = text[10] == ' ' || text[10] == 't' ? 'T' : text[10];
  if (text.ends_with('Z') || text.ends_with('z')) text.replace(text.size() - 1, 1, "+00:00");
  std::istringstream input(text);
  std::chrono::sys_time<std::chrono::microseconds> time;
  std::chrono::from_stream(input, "%FT%T%Ez", time);
  if (input.fail() || input.peek() != EOF)
    refuse("a time with its offset, such as 2030-01-31T09:00:00Z", given);
  return time;
}

JobFilter filter_of(const Arguments& given) {
  JobFilter filter{.name = given.name};
  if (given.id) filter.id = number_of<std::int64_t>(*given.id);
  if (!given.state) return filter;
  using enum JobState;
  for (const JobState state : {scheduled, due, running, dead}) {
    if (to_string(state) == CLI::detail::to_lower(trimmed(*given.state))) filter.state = state;
  }
  if (!filter.state) refuse("scheduled, due, running or dead", *given.state);
  return filter;
}

// Reads one byte more than fits, so that enqueue() refuses an endless file.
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
  if (address.empty()) throw CLI::ValidationError("name the store with --store or CREWPOOL_STORE");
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

Record change_jobs(const std::string& command, const Arguments& given) {
  const JobFilter filter = filter_of(given);
  if (!given.id && !given.name && !given.state && !given.all) {
    throw CLI::ValidationError(command + " needs an id, --name, --state or --all");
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

std::string perform(const std::string& command, const Arguments& given) {
  const Report report(given.json);
  const JobFilter filter = filter_of(given);
  if (command == "counts") {
    return report.many(
        records_of(open_store(given).counts()),
        {"name", "scheduled", "due", "running", "dead", "oldest_due_seconds", "paused"});
  }
  if (command == "list") {
    const auto after = number_of<std::int64_t>(given.after);
    return report.many(records_of(open_store(given).list(filter, given.limit, after)),
                       {"id", "name", "state", "attempts", "due", "payload", "last_error"});
  }
  if (command == "show") {
    const std::optional<JobRecord> job = open_store(given).find(*filter.id);
    if (!job) throw std::runtime_error("there is no such job; one that succeeds is deleted");
    return report.one(record_of(*job));
  }
  if (command == "enqueue") return report.one(enqueue_job(given));
  if (command == "retry" || command == "cancel") return report.one(change_jobs(command, given));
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

void describe(CLI::App& app, Arguments& given) {
  app.require_subcommand(1)->fallthrough()->ignore_case();
  app.set_version_flag("--version", std::string(version_string));
  app.add_option("-s,--store", given.store, "An SQLite file, or a postgresql:// URL")
      ->envname("CREWPOOL_STORE");
  app.add_flag("--json", given.json, "Print JSON");
  // An option that is given empty stays set, so that an unset shell variable never means "all".
  const auto text = [](CLI::App* command, const char* option, std::optional<std::string>& to,
                       const char* help) {
    return command->add_option_function<std::string>(
        option, [&to](const std::string& value) { to = value; }, help);
  };
  const auto with_filter = [&](CLI::App* command) {
    text(command, "--name", given.name, "Only jobs of this name");
    text(command, "--state", given.state, "Only jobs that are scheduled, due, running or dead");
    return command;
  };

  app.add_subcommand("counts", "Count the jobs by name and state");
  CLI::App* list = with_filter(app.add_subcommand("list", "List jobs by id"));
  list->add_option("--limit", given.limit, "The most to list: 100 unless given")
      ->check(CLI::Range(1, 1'000'000));
  list->add_option("--after", given.after, "Start after this id");
  text(app.add_subcommand("show", "Show one job in full"), "id", given.id, "Its id")->required();

  CLI::App* enqueue = app.add_subcommand("enqueue", "Add a job");
  text(enqueue, "name", given.name, "The name of its handler")->required();
  CLI::Option* payload = enqueue->add_option("payload", given.payload, "Its payload");
  text(enqueue, "--payload-file", given.payload_file, "Read it from a file, or - for stdin")
      ->excludes(payload);
  CLI::Option* delay =
      text(enqueue, "--delay", given.delay, "Start after a span such as 90s, 15m or 7d");
  text(enqueue, "--at", given.at, "Start at a time such as 2030-01-31T09:00:00Z")->excludes(delay);
  enqueue->add_option("--priority", given.priority, "From -100 to 100; higher starts sooner");
  text(enqueue, "--key", given.key, "Add nothing if a job with this name and key waits or runs");

  for (CLI::App* command :
       {app.add_subcommand("retry", "Make dead jobs due again"),
        app.add_subcommand("cancel", "Delete jobs, and ask running ones to stop")}) {
    text(with_filter(command), "id", given.id, "One job");
    command->add_flag("--all", given.all, "Every job");
  }
  for (CLI::App* command : {app.add_subcommand("pause", "Stop claiming jobs of a name"),
                            app.add_subcommand("resume", "End a pause")}) {
    text(command, "name", given.name, "The name")->required();
  }
  CLI::App* prune = app.add_subcommand("prune", "Delete dead jobs");
  prune->add_option("--older-than", given.age, "Dead for a span such as 30d, or 0s for all")
      ->required();
  text(prune, "--name", given.name, "Only jobs of this name");
  app.add_subcommand("migrate", "Create or upgrade the tables");
}

// An error may quote an argument, and a connection string may have been given in the wrong place.
int complain(const std::string& message, std::span<char*> arguments, int status) {
  const bool may_quote_password =
      detail::may_hold_password(message) &&
      std::ranges::any_of(arguments, [&](std::string_view argument) {
        if (argument.starts_with("--")) argument.remove_prefix(argument.find('=') + 1);
        return detail::may_hold_password(argument) &&
               (message.contains(argument) || message.contains(escaped(argument)));
      });
  const std::string_view prefix = "crewpool: ";
  std::cerr << "crewpool-jobs: "
            << (may_quote_password
                    ? "a connection string belongs after --store, in quotes"
                    : message.substr(message.starts_with(prefix) ? prefix.size() : 0))
            << '\n';
  return status;
}

int run(std::span<char*> arguments) {
  CLI::App app("Shows and changes the durable jobs in a store.", "crewpool-jobs");
  Arguments given;
  try {
    describe(app, given);
    app.parse(static_cast<int>(arguments.size()), arguments.data());
    if (!(std::cout << perform(app.get_subcommands().front()->get_name(), given) << std::flush)) {
      throw std::runtime_error("cannot write the output");
    }
    return 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ExtrasError&) {
    // They may be the rest of a password that has a blank and no quotes.
    return complain("there are arguments that the command does not take; see --help", arguments, 2);
  } catch (const CLI::Error& error) {
    return complain(escaped(error.what()) + "; see --help", arguments, 2);
  } catch (const std::exception& error) {
    return complain(error.what(), arguments, 1);
  }
}

}  // namespace
}  // namespace crewpool::durable::cli

int main(int argc, char** argv) {
  return crewpool::durable::cli::run({argv, static_cast<std::size_t>(argc)});
}
