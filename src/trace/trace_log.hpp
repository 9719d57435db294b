#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <variant>
#include <vector>

#include "pool/pool.hpp"

namespace crewpool::detail {

struct PoolLevels {
  std::size_t queued = 0;
  std::size_t threads = 0;
  std::size_t active = 0;

  friend bool operator==(const PoolLevels&, const PoolLevels&) = default;
};

struct LevelSample {
  Instant time;
  PoolLevels levels;
};

// A task that is still running. Its span ends where the trace does.
struct UnfinishedSpan : TaskSpan {};

using TraceEvent = std::variant<TaskSpan, UnfinishedSpan, LevelSample>;

struct TraceLog {
  std::string pool;
  Instant origin;
  std::uint64_t dropped = 0;
  std::vector<TraceEvent> events{};
};

void write_json(const TraceLog& log, std::ostream& out);

}  // namespace crewpool::detail
