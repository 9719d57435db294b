#pragma once

#include <crewpool/cron.hpp>
#include <crewpool/durable/handler.hpp>

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace crewpool::durable::detail {

// What handle() or schedule() was given for one name.
struct Registration {
  AnyHandler handler;
  HandlerOptions options;
  MissedRuns missed_runs = MissedRuns::run_once;
  int priority = 0;
  std::optional<Cron> cron{};
};

using Registrations = std::map<std::string, Registration, std::less<>>;

}  // namespace crewpool::durable::detail
