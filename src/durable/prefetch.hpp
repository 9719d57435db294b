// How much a replica claims, and where its claims start to look.
//
// A replica has a budget of one `slot` for each handler that it may run at once. A job weighs a
// whole slot until its name is known to be quick, and then the share of `horizon` that it takes.
// So quick jobs come in large batches, and no replica holds slow jobs that another could start.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "durable/backend.hpp"
#include "durable/registration.hpp"

namespace crewpool::durable::detail {

inline constexpr std::int64_t slot = 2048;
inline constexpr std::chrono::milliseconds horizon{50};

// The weight of a job that takes this long.
std::int64_t weight_of(Steady::duration time);

// Not thread-safe.
class Prefetch {
 public:
  explicit Prefetch(const Registrations& registrations);

  std::int64_t weight(const Registration& registration) const;
  void measured(const Registration& registration, Steady::duration time);
  // Distrusts what it has measured.
  void forget_times();

  // The names for a claim, none of them lighter than `least_weight`.
  std::vector<ClaimRequest::Name> names(std::int64_t least_weight) const;

  // PostgreSQL keeps the index entries of finished jobs until it vacuums, and they lie just where
  // a claim starts to look. So while claims come back full, each goes on from the last. `claimed`
  // is in the order of claiming.
  void advance(const ClaimRequest& request, std::span<const Claimed> claimed);
  // Makes the next claim see every job.
  void rewind();
  // Whether the last claim was a full batch.
  bool has_backlog() const { return has_backlog_; }

 private:
  struct Name {
    std::string_view name;
    Steady::duration mean{};
    std::int64_t samples = 0;
    std::optional<Position> after{};
  };

  const Registrations& registrations_;
  std::map<const Registration*, Name> names_;
  bool has_backlog_ = false;
};

}  // namespace crewpool::durable::detail
