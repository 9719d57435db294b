#pragma once

#include <crewpool/durable/jobs.hpp>
#include <crewpool/httplib.hpp>

#include <prometheus/collectable.h>

#include <atomic>
#include <cstdint>
#include <vector>

namespace service {

/// What the handlers share. It must outlive the server's run.
struct Shared {
  crewpool::ThreadPool& background;
  crewpool::durable::Jobs& jobs;
  std::vector<const prometheus::Collectable*> metrics;
  std::atomic<std::uint64_t> answered{0};
};

/// Call it before the server runs. A handler's exception is logged, and answered with 500.
void add_routes(httplib::Server& server, Shared& shared);

}  // namespace service
