#include "arguments.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <array>

#include "number.hpp"

namespace service {
namespace {

std::nullopt_t usage(const std::string& complaint) {
  fmt::print(stderr, "{}usage: crewpool_service [--port N] [--config FILE]\n", complaint);
  return std::nullopt;
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, char** argv) {
  constexpr std::array options{option{"port", required_argument, nullptr, 'p'},
                               option{"config", required_argument, nullptr, 'c'}, option{}};
  Arguments arguments;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is only one thread yet
  for (int key = 0; (key = getopt_long(argc, argv, "", options.data(), nullptr)) != -1;) {
    if (key == 'c') {
      arguments.config = optarg;
    } else if (key != 'p') {
      return usage("");  // getopt has complained
    } else if (const auto port = number_up_to(65'535, optarg)) {
      arguments.port = *port;
    } else {
      return usage(fmt::format("--port must be from 0 to 65535, not \"{}\"\n", optarg));
    }
  }
  if (optind < argc) return usage(fmt::format("unexpected argument \"{}\"\n", argv[optind]));
  return arguments;
}

}  // namespace service
