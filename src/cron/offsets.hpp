// One zone's offsets from UTC, copied out of the standard library into a table.
//
// std::chrono::time_zone works its rules out on demand, so a lookup there may lock, allocate and
// throw, and takes longer the later the year. A lookup here is a binary search.
#pragma once

#include <chrono>
#include <vector>

namespace crewpool::cron {

// When the local clock shows a given time.
struct Instants {
  enum class Kind { unique, skipped, repeated };

  Kind kind;
  // A skipped time has the change in place of both, and a unique time has itself in all three.
  std::chrono::sys_seconds first;
  std::chrono::sys_seconds last;
  std::chrono::sys_seconds change;  // of the clocks, which skips or repeats the time
};

// Times must lie within the range of std::chrono::year.
class Offsets {
 public:
  Offsets() = default;  // UTC
  explicit Offsets(const std::chrono::time_zone& zone);

  std::chrono::local_seconds to_local(std::chrono::sys_seconds time) const;
  Instants instants_of(std::chrono::local_seconds time) const;

 private:
  struct Change {
    std::chrono::sys_seconds at;
    std::chrono::local_seconds settled;  // the first time after the skipped or repeated ones
    std::chrono::seconds before;
    std::chrono::seconds after;
  };

  std::vector<Change> changes_;
  std::chrono::seconds last_offset_{0};
};

}  // namespace crewpool::cron
