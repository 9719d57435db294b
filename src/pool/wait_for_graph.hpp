#pragma once

// Which pools have a worker that is blocked on which other pool's full queue.
//
// Invariant: the graph has no cycle. So every chain of blocked workers ends at a pool that has
// none, and that pool makes room. A submission whose edge would close a cycle does not block, and
// goes past the capacity instead. A worker's submission to its own pool is the shortest such cycle.
//
// Rejected: blocking until every worker of a cycle is stuck. That would have to be decided again
// whenever a worker retires or waits for something else.

#include <crewpool/platform/link.hpp>

#include <cstdint>

namespace crewpool::detail {

// A pool. Its fields are guarded by one lock for the whole process, under which no other is taken.
class WaitForNode {
 public:
  // The pool that the calling thread works for, if any.
  static inline constinit thread_local WaitForNode* of_this_thread = nullptr;

 private:
  friend class WaitForEdge;

  Link edges_;
  std::uint64_t last_search_ = 0;
  WaitForNode* next_to_visit_ = nullptr;
};

// One blocked worker. Both nodes must outlive it.
class WaitForEdge : Link {
 public:
  WaitForEdge() = default;
  ~WaitForEdge();

  // Whether a thread of `from`, which is null for one of no pool, may block on `to`. If so, the
  // edge lasts as long as this object. It may be asked again, with the same nodes.
  bool try_add(WaitForNode* from, WaitForNode& to) noexcept;

 private:
  static bool leads_to(WaitForNode& start, const WaitForNode& goal) noexcept;

  WaitForNode* to_ = nullptr;
};

}  // namespace crewpool::detail
