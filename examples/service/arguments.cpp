#include "arguments.hpp"

#include <getopt.h>

#include <array>
#include <cstdio>
#include <format>
#include <print>

#include "number.hpp"

namespace service {
namespace {

std::nullopt_t usage(const std::string& complaint) {
  std::print(stderr, "{}usage: crewpool_service [--port N] [--config FILE] [--store FILE]\n",
             complaint);
  return std::nullopt;
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, char** argv) {
  constexpr std::array options{option{"port", required_argument, nullptr, 'p'},
                               option{"config", required_argument, nullptr, 'c'},
                               option{"store", required_argument, nullptr, 's'}, option{}};
  Arguments arguments;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is only one thread yet
  for (int key = 0; (key = getopt_long(argc, argv, "", options.data(), nullptr)) != -1;) {
    if (key == 'c') {
      arguments.config = optarg;
    } else if (key == 's') {
      arguments.store = optarg;
    } else if (key != 'p') {
      return usage("");  // getopt has complained
    } else if (const auto port = number_up_to(65'535, optarg)) {
      arguments.port = *port;
    } else {
      return usage(
          std::format("--port must be from 0 to 65535, not {:?}\n", std::string_view(optarg)));
    }
  }
  if (optind < argc)
    return usage(std::format("unexpected argument {:?}\n", std::string_view(argv[optind])));
  return arguments;
}

}  // namespace service
