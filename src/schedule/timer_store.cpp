#include "schedule/timer_store.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <new>

namespace crewpool::detail {
namespace {

constexpr std::size_t usual_heap = 1024;

}  // namespace

TimerStore::TimerStore() { heap_.reserve(usual_heap); }

// Flipping the sign bit keeps the order of times before the epoch.
std::uint64_t TimerStore::tick_of(Ticks time) noexcept {
  return (static_cast<std::uint64_t>(time.count()) ^ (1ULL << 63U)) >> tick_bits;
}

void TimerStore::insert(TimerNode& node) noexcept {
  ++size_;
  const std::uint64_t tick = tick_of(node.due);
  tick > cursor_ ? put_in_bucket(node, tick) : unplaced_.add(node, node.sequence);
}

void TimerStore::put_in_bucket(TimerNode& node, std::uint64_t tick) noexcept {
  const auto level = static_cast<unsigned>(63 - std::countl_zero(tick ^ cursor_)) / digit_bits;
  const auto digit = static_cast<unsigned>(tick >> (level * digit_bits)) % buckets_per_level;
  Bucket& bucket = buckets_[level * buckets_per_level + digit];
  bucket.earliest = bucket.timers.empty() ? node.due : std::min(bucket.earliest, node.due);
  bucket.timers.add(node, level > 0 ? node.sequence : 0);  // the finest hold few, all in cache
  in_use_[level] |= 1ULL << digit;
}

void TimerStore::remove(TimerNode& node) noexcept {
  --size_;
  if (!node.in_heap) return node.link.unlink();
  const HeapEntry last = heap_.back();
  heap_.pop_back();
  if (last.node != &node) sift(node.heap_index, last);
  node.in_heap = false;
  std::construct_at(&node.link);
}

TimerStore::Bucket* TimerStore::earliest_bucket() noexcept {
  for (unsigned level = 0; level < levels; ++level) {
    for (std::uint64_t& bits = in_use_[level]; bits != 0; bits &= bits - 1) {
      const auto digit = static_cast<unsigned>(std::countr_zero(bits));
      Bucket& bucket = buckets_[level * buckets_per_level + digit];
      if (!bucket.timers.empty()) return &bucket;
    }
  }
  return nullptr;
}

Ticks TimerStore::next_due() noexcept {
  if (!unplaced_.empty()) return Ticks::min();
  if (!heap_.empty()) return heap_.front().due;
  const Bucket* bucket = earliest_bucket();
  return bucket != nullptr ? bucket->earliest : Ticks::max();
}

bool TimerStore::order_some(Ticks limit) noexcept {
  constexpr unsigned most_rounds = 32;
  for (unsigned round = 0; round < most_rounds; ++round) {
    if (unplaced_.empty()) {
      if (!heap_.empty()) return true;
      if (heap_.capacity() > 64 * usual_heap) heap_.shrink_to_fit();
      Bucket* bucket = earliest_bucket();
      if (bucket == nullptr || bucket->earliest > limit) return true;
      cursor_ = tick_of(bucket->earliest);
      unplaced_.take_all_of(bucket->timers);
    }
    // Out of memory, the heap's timers go first, even if out of order.
    if (!unplaced_.take_ends([this](TimerNode& node) { return place(node); })) return true;
  }
  return false;
}

// Moves a timer to a finer bucket, or to the heap. False if that has no memory for it.
bool TimerStore::place(TimerNode& node) noexcept {
  const std::uint64_t tick = tick_of(node.due);
  if (tick <= cursor_) return push_heap(node);
  node.link.unlink();
  put_in_bucket(node, tick);
  return true;
}

void TimerStore::unload(Link& out) noexcept {
  while (!heap_.empty()) {
    TimerNode& node = *heap_.back().node;
    remove(node);
    out.push_back(node.link);
  }
  unplaced_.move_all_to(out);
  for (Bucket& bucket : buckets_) bucket.timers.move_all_to(out);
  size_ = 0;
}

bool TimerStore::HeapEntry::operator<(const HeapEntry& other) const noexcept {
  if (due != other.due) return due < other.due;
  return static_cast<std::int32_t>(node->sequence - other.node->sequence) < 0;
}

bool TimerStore::push_heap(TimerNode& node) noexcept {
  try {
    heap_.emplace_back();
  } catch (const std::bad_alloc&) {
    return false;
  }
  node.link.unlink();
  node.in_heap = true;
  sift(heap_.size() - 1, {node.due, &node});
  return true;
}

// Moves the hole up or down to where `entry` belongs. Each node has four children.
void TimerStore::sift(std::size_t hole, HeapEntry entry) noexcept {
  const auto fill_hole = [&](HeapEntry with) {
    heap_[hole] = with;
    with.node->heap_index = hole;
  };
  for (; hole > 0 && entry < heap_[(hole - 1) / 4]; hole = (hole - 1) / 4) {
    fill_hole(heap_[(hole - 1) / 4]);
  }
  for (std::size_t first = 4 * hole + 1; first < heap_.size(); first = 4 * hole + 1) {
    const HeapEntry* children = &heap_[first];
    const HeapEntry* least =
        std::min_element(children, children + std::min<std::size_t>(4, heap_.size() - first));
    if (!(*least < entry)) break;
    fill_hole(*least);
    hole = static_cast<std::size_t>(least - heap_.data());
  }
  fill_hole(entry);
}

}  // namespace crewpool::detail
