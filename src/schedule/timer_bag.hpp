#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/schedule/detail/timer_node.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "platform/spin.hpp"

namespace crewpool::detail {

// A set of timers in no order. In one linked list, each node is a cache miss that names the next.
// Here they lie in several lists, each taken from both ends, so eight misses are under way at
// once.
class TimerBag {
 public:
  static constexpr std::size_t lists = 4;

  bool empty() const noexcept { return std::ranges::all_of(lists_, &Link::alone); }
  // A timer leaves by unlinking itself.
  void add(TimerNode& node, std::size_t list) noexcept {
    lists_[list % lists].push_back(node.link);
  }

  void take_all_of(TimerBag& other) noexcept {
    for (std::size_t i = 0; i < lists; ++i) lists_[i].splice_back(other.lists_[i]);
  }
  void move_all_to(Link& out) noexcept {
    for (Link& list : lists_) out.splice_back(list);
  }

  // Offers the timer at each end of each list. False as soon as `take` leaves one.
  template <class Take>
  bool take_ends(Take take) noexcept {
    // NOLINTNEXTLINE(readability-use-anyofallof): it is not a mere test
    for (const Link& list : lists_) {
      if (list.alone()) continue;
      if (!take(TimerNode::of(list.next()))) return false;
      if (list.alone()) continue;
      if (!take(TimerNode::of(list.previous()))) return false;
      prefetch(list.next());
      prefetch(list.previous());
    }
    return true;
  }

  template <class Visit>
  void for_each(Visit& visit) {
    for (Link& list : lists_) {
      for (Link* link = list.next(); link != &list; link = link->next()) {
        visit(TimerNode::of(link));
      }
    }
  }

 private:
  // With the fields in front of it, which its owner is about to need.
  static void prefetch(const Link* node) noexcept {
    const std::uintptr_t last = reinterpret_cast<std::uintptr_t>(node) + sizeof(TimerNode) - 1;
    prefetch_to_write(std::bit_cast<const void*>(last));
    prefetch_to_write(std::bit_cast<const void*>(last - cache_line));
  }

  std::array<Link, lists> lists_;
};

}  // namespace crewpool::detail
