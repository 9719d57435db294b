// crewpool-jobs: an operator's view of a job store. It exits with 1 if a request fails or its job
// does not exist, and with 2 for a bad command line.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <span>

#include "durable/cli/commands.hpp"
#include "durable/cli/values.hpp"
#include "durable/text.hpp"

namespace crewpool::durable::cli {
namespace {

using detail::escaped;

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
  list->add_option("--limit", given.limit, "The most to list: 100 unless given");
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
  const auto misused = [&](const std::exception& error) {
    return complain(escaped(error.what()) + "; see --help", arguments, 2);
  };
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
    return misused(error);
  } catch (const UsageError& error) {
    return misused(error);
  } catch (const std::exception& error) {
    return complain(error.what(), arguments, 1);
  }
}

}  // namespace
}  // namespace crewpool::durable::cli

int main(int argc, char** argv) {
  return crewpool::durable::cli::run({argv, static_cast<std::size_t>(argc)});
}
