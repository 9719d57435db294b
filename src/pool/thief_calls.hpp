#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/duration.hpp>

#include <array>
#include <cstddef>
#include <utility>

#include "pool/fork_join/team.hpp"

namespace crewpool::detail {

// Fork-join's requests for a worker that none has answered yet. Guarded by the pool's lock.
class ThiefCalls {
 public:
  // Without the lock it is a hint.
  bool has(Urgency urgency) const noexcept { return pending_[index(urgency)].load(relaxed); }
  int count() const noexcept { return int{has(Urgency::now)} + int{has(Urgency::later)}; }
  void set(Urgency urgency, bool pending) noexcept {
    pending_[index(urgency)].store(pending, relaxed);
  }

  // True if the caller must wake a worker, which then calls end_wake().
  bool begin_wake() noexcept { return count() > 0 && !std::exchange(waking_, true); }
  void end_wake() noexcept { waking_ = false; }

  Instant later_is_due = never;

 private:
  static std::size_t index(Urgency urgency) noexcept { return std::to_underlying(urgency); }

  std::array<Atomic<bool>, 2> pending_{};
  bool waking_ = false;
};

}  // namespace crewpool::detail
