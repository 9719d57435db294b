#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/schedule/timer_node.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "platform/spin.hpp"

namespace crewpool::detail {

// A set of timers in no order. In one linked list, each node is a cache miss that names the next.
// Here they lie in several strands, each taken from both ends, so eight misses are under way at
// once.
class Braid {
 public:
  static constexpr std::size_t strands = 4;

  bool empty() const noexcept { return std::ranges::all_of(strands_, &Link::alone); }
  // A timer leaves by unlinking itself.
  void add(TimerNode& node, std::size_t strand) noexcept {
    strands_[strand % strands].push_back(node.link);
  }

  void take_all_of(Braid& other) noexcept {
    for (std::size_t i = 0; i < strands; ++i) strands_[i].splice_back(other.strands_[i]);
  }
  void move_all_to(Link& out) noexcept {
    for (Link& strand : strands_) out.splice_back(strand);
  }

  // Offers the timer at each end of each strand. False as soon as `take` leaves one.
  template <class Take>
  bool take_ends(Take take) noexcept {
    // NOLINTNEXTLINE(readability-use-anyofallof): it is not a mere test
    for (const Link& strand : strands_) {
      if (strand.alone()) continue;
      if (!take(TimerNode::of(strand.next()))) return false;
      if (strand.alone()) continue;
      if (!take(TimerNode::of(strand.previous()))) return false;
      prefetch(strand.next());
      prefetch(strand.previous());
    }
    return true;
  }

  template <class Visit>
  void for_each(Visit& visit) {
    for (Link& strand : strands_) {
      for (Link* link = strand.next(); link != &strand; link = link->next()) {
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

  std::array<Link, strands> strands_;
};

}  // namespace crewpool::detail
