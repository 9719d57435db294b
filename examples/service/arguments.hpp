#pragma once

#include <optional>
#include <string>

namespace service {

struct Arguments {
  int port = 8080;
  std::string config = DEFAULT_CONFIG;
  std::string store = "jobs.db";
};

/// Nothing for a bad command line, after saying why on stderr. Call it before any thread starts.
std::optional<Arguments> parse_arguments(int argc, char** argv);

}  // namespace service
