#pragma once

#include <crewpool/platform/link.hpp>
#include <crewpool/schedule/time.hpp>

#include <cstddef>
#include <cstdint>

namespace crewpool::detail {

// What a TimerStore needs inside each thing that it orders. Guarded by the store's owner.
struct TimerNode {
  TimerNode() : link() {}

  // The link is the first member of a standard-layout type, so the two share an address.
  static TimerNode& of(Link* link) noexcept { return *reinterpret_cast<TimerNode*>(link); }
  // Unlinks the first node of a list that is not empty.
  static TimerNode& pop_front(Link& list) noexcept {
    TimerNode& first = of(list.next());
    first.link.unlink();
    return first;
  }

  union {
    Link link;               // in the store's wheel, or in a list of the owner's
    std::size_t heap_index;  // in the store's heap
  };
  Ticks due{};
  std::uint32_t sequence = 0;  // breaks ties; may wrap
  bool in_heap = false;
};

}  // namespace crewpool::detail
