#pragma once

// Orders timers by due time, then by sequence.
//
// Most timers are timeouts, which are cancelled long before they are due, so ordering them is
// wasted work. A timer therefore starts in a bucket of a hierarchical wheel (Varghese and Lauck,
// "Hashed and Hierarchical Timing Wheels"), where adding and removing take constant time and no
// memory. When its bucket comes up it moves to a finer one, and only for its last microsecond
// does it enter a heap, which gives the exact order.
//
// A timer's level is that of the highest six-bit digit in which its tick differs from the cursor.
// So every timer on a level is due before every timer on the levels above, and nothing wraps.
//
// Unlike the classic wheel it does not tick. Each bucket knows its earliest due time, so a lone
// timer costs one wake-up however far away it is.
//
// Rejected: one heap, whose cost grows with the number pending; a wheel alone, which rounds.

#include <crewpool/schedule/detail/timer_node.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "schedule/timer_bag.hpp"

namespace crewpool::detail {

// Not thread-safe.
class TimerStore {
 public:
  TimerStore();

  std::size_t size() const noexcept { return size_; }
  void insert(TimerNode& node) noexcept;
  void remove(TimerNode& node) noexcept;

  // No timer is due before this. It may be early, if the earliest one has been removed.
  Ticks next_due() noexcept;
  // Does a bounded part of the work of ordering the timers that are due by `limit`, so that the
  // owner can release its lock in between. Call it until it returns true.
  bool order_some(Ticks limit) noexcept;
  // The earliest timer, if it is due by `limit`. Needs order_some(limit) to have returned true.
  TimerNode* first(Ticks limit) const noexcept {
    return !heap_.empty() && heap_.front().due <= limit ? heap_.front().node : nullptr;
  }

  // In no order. `visit` must not change the store.
  template <class Visit>
  void for_each(Visit visit) {
    for (const HeapEntry& entry : heap_) visit(*entry.node);
    unplaced_.for_each(visit);
    for (Bucket& bucket : buckets_) bucket.timers.for_each(visit);
  }

  // Moves the timers that `picks` chooses to the end of `out`, in no order.
  template <class Picks>
  void extract(Link& out, Picks picks) noexcept {
    Link all;
    unload(all);
    while (!all.alone()) {
      TimerNode& node = TimerNode::pop_front(all);
      picks(node) ? out.push_back(node.link) : insert(node);
    }
  }

 private:
  static constexpr unsigned tick_bits = 10;
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned buckets_per_level = 1U << digit_bits;
  static constexpr unsigned levels = (64 - tick_bits) / digit_bits;

  struct Bucket {
    TimerBag timers;
    Ticks earliest{};
  };
  // With its own copy of the due time, so that sifting rarely reads a node.
  struct HeapEntry {
    Ticks due;
    TimerNode* node;

    bool operator<(const HeapEntry& other) const noexcept;
  };

  static std::uint64_t tick_of(Ticks time) noexcept;
  void put_in_bucket(TimerNode& node, std::uint64_t tick) noexcept;
  bool place(TimerNode& node) noexcept;
  Bucket* earliest_bucket() noexcept;
  void unload(Link& out) noexcept;

  bool push_heap(TimerNode& node) noexcept;
  void sift(std::size_t hole, HeapEntry entry) noexcept;

  std::size_t size_ = 0;
  std::uint64_t cursor_ = 0;  // the heap holds the ticks up to here, and the wheel those beyond
  std::vector<HeapEntry> heap_;
  TimerBag unplaced_;                           // on their way to the heap or to a finer bucket
  std::array<std::uint64_t, levels> in_use_{};  // a bit a bucket; cleared when found empty
  std::array<Bucket, std::size_t{levels} * buckets_per_level> buckets_;
};

}  // namespace crewpool::detail
