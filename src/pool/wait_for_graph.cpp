#include "pool/wait_for_graph.hpp"

#include <memory>
#include <mutex>
#include <utility>

#include "platform/mutex.hpp"

namespace crewpool::detail {
namespace {

constinit Mutex graph_mutex;
constinit std::uint64_t graph_searches = 0;

// No pool of the child has an edge to an inherited one.
[[gnu::constructor(101)]] void renew_graph_mutex_across_forks() {
  os::around_forks({.in_child = [] { std::construct_at(&graph_mutex); }});
}

}  // namespace

WaitForEdge::~WaitForEdge() {
  if (to_ == nullptr) return;
  const std::lock_guard lock(graph_mutex);
  unlink();
}

bool WaitForEdge::try_add(WaitForNode* from, WaitForNode& to) noexcept {
  if (from == nullptr || to_ != nullptr) return true;
  if (from == &to) return false;
  const std::lock_guard lock(graph_mutex);
  if (leads_to(to, *from)) return false;
  to_ = &to;
  from->edges_.push_back(*this);
  return true;
}

// Depth first, with no memory and constant stack.
bool WaitForEdge::leads_to(WaitForNode& start, const WaitForNode& goal) noexcept {
  const std::uint64_t search = ++graph_searches;
  start.next_to_visit_ = nullptr;
  for (WaitForNode* to_visit = &start; to_visit != nullptr;) {
    const Link& edges = std::exchange(to_visit, to_visit->next_to_visit_)->edges_;
    for (const Link* edge = edges.next(); edge != &edges; edge = edge->next()) {
      WaitForNode* next = static_cast<const WaitForEdge*>(edge)->to_;
      if (next == &goal) return true;
      if (std::exchange(next->last_search_, search) == search) continue;
      next->next_to_visit_ = std::exchange(to_visit, next);
    }
  }
  return false;
}

}  // namespace crewpool::detail
