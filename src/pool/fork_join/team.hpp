#pragma once

// The threads that fork and steal on one pool.
//
// Invariant: while a fork is on offer or private, a thief is searching or one has been called. A
// share calls one unless some thief is searching. The last searcher calls a successor if it finds
// work, and otherwise takes over all deques before it leaves. So a burst wakes workers one after
// another, and an owner wakes nobody while a thief is looking.
//
// A caller works too, so a full team has one thief fewer than its width. Any further idle worker is
// called for a few milliseconds later, and for one steal: it would only compete for a CPU, unless
// the others are blocked.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/duration.hpp>
#include <crewpool/pool/detail/fork.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "pool/fork_join/deque_set.hpp"

namespace crewpool::detail {

class Pool;

enum class Urgency : std::uint8_t { now, later };

// Thread-safe.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what thieves write has its own line
class Team {
 public:
  explicit Team(Pool& pool) noexcept : pool_(pool) {}

  Pool& pool() const noexcept { return pool_; }
  DequeSet& deques() noexcept { return deques_; }
  // How many threads a loop runs on, with its caller.
  std::size_t width() const noexcept { return width_.load(relaxed); }
  void set_width(std::size_t width) noexcept { width_.store(width, relaxed); }

  // For an owner whose deque has been asked.
  void share(const ForkScope& scope) noexcept;
  // For an owner: waits until the thieves have left `fork`, and meanwhile steals what they fork.
  // Any other piece could need a lock that the owner holds, or deepen its stack without bound.
  void await_thieves(Fork& fork) noexcept;
  // For a worker that was called: steals until there is nothing left, or its pool needs it.
  void steal(Urgency call) noexcept;

 private:
  class Thief;

  void call_thief() noexcept;

  Pool& pool_;
  Atomic<std::size_t> width_{1};  // relaxed: it guards no data
  DequeSet deques_;
  // Both are relaxed. The deques' locks order the first with the forks, and the second is a hint.
  alignas(false_sharing_range) Atomic<std::uint64_t> thieves_{0};
  Atomic<Instant> ran_dry_at_{long_ago};
};

}  // namespace crewpool::detail
