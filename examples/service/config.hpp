#pragma once

#include <crewpool/cron.hpp>

#include <string_view>

namespace service {

struct Config {
  crewpool::PoolLimits pool;
  crewpool::Cron housekeeping;
};

/// Reads the text of a TOML file. Every key is required, so that half a file is no valid file.
/// Thread-safe. Throws a std::exception that names the cause.
Config parse_config(std::string_view text);

}  // namespace service
