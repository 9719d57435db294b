// What a replica writes about the jobs that it has claimed. Each write is fenced by its claim's
// token and sets absolute values, so a request whose answer was lost can be sent again.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "durable/sql.hpp"

namespace crewpool::durable::detail {

// Names one claim of one job.
struct Fence {
  std::int64_t id;
  std::int64_t token;

  friend auto operator<=>(const Fence&, const Fence&) = default;
};

// Ends a claim and keeps the job. It deletes a cancelled job instead. A cron job whose expression
// is no longer `cron` becomes due, to be planned again.
struct Release {
  Fence fence;
  std::optional<Time> due;  // unset: dead
  std::optional<Time> scheduled_for;
  int attempts;
  int crashes;
  std::optional<std::string> error{};  // unset: keeps the last one
  std::optional<std::string> cron{};
  bool replan = false;
};

// Extends a lease, and stores the counts that must stand if this process dies.
struct Renewal {
  Fence fence;
  int attempts;
  int crashes;
};

// The claims that a renewal found in place, and for each whether its job is cancelled.
using Renewed = std::map<Fence, bool>;

struct Writes {
  std::vector<Fence> removals;
  std::vector<Release> releases;
  std::vector<Renewal> renewals;

  // The statements hold views of this object's strings, so it must outlive them.
  std::vector<Statement> statements(Micros lease) const;
  Renewed read_renewed(const std::vector<Rows>& results) const;
};

}  // namespace crewpool::durable::detail
