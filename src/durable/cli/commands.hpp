// What each command of crewpool-jobs does to a store.
#pragma once

#include <optional>
#include <string>

namespace crewpool::durable::cli {

// What the command line gave.
struct Arguments {
  std::string store;
  bool json = false;
  std::optional<std::string> id, name, state;
  bool all = false;
  std::string limit = "100";
  std::string after = "0";
  std::string payload;
  std::optional<std::string> payload_file, key, delay, at;
  std::string priority = "0";
  std::string age;
};

// Returns the text to print. Throws UsageError for a bad argument, before it opens the store.
std::string perform(const std::string& command, const Arguments& given);

}  // namespace crewpool::durable::cli
