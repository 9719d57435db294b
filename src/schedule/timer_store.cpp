#include "schedule/timer_store.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <new>

#include "platform/spin.hpp"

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
  tick > cursor_ ? put_in_bucket(node, tick) : unplaced_.push_back(node.link);
}

void TimerStore::put_in_bucket(TimerNode& node, std::uint64_t tick) noexcept {
  const auto level = static_cast<unsigned>(63 - std::countl_zero(tick ^ cursor_)) / digit_bits;
  const auto digit = static_cast<unsigned>(tick >> (level * digit_bits)) % buckets_per_level;
  Bucket& bucket = buckets_[level * buckets_per_level + digit];
  bucket.earliest = bucket.timers.alone() ? node.due : std::min(bucket.earliest, node.due);
  bucket.timers.push_back(node.link);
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
      if (!bucket.timers.alone()) return &bucket;
    }
  }
  return nullptr;
}

Ticks TimerStore::next_due() noexcept {
  if (!unplaced_.alone()) return Ticks::min();
  if (!heap_.empty()) return heap_.front().due;
  const Bucket* bucket = earliest_bucket();
  return bucket != nullptr ? bucket->earliest : Ticks::max();
}

bool TimerStore::order_some(Ticks limit) noexcept {
  constexpr unsigned most_moves = 256;
  for (unsigned moves = 0; moves < most_moves; ++moves) {
    if (unplaced_.alone()) {
      if (!heap_.empty()) return true;
      if (heap_.capacity() > 64 * usual_heap) heap_.shrink_to_fit();
      Bucket* bucket = earliest_bucket();
      if (bucket == nullptr || bucket->earliest > limit) return true;
      cursor_ = tick_of(bucket->earliest);
      unplaced_.splice_back(bucket->timers);
    }
    // Each node is a cache miss that names the next. From both ends, two are under way at once.
    const bool from_front = moves % 2 == 0;
    TimerNode& node = TimerNode::of(from_front ? unplaced_.next() : unplaced_.previous());
    if (const std::uint64_t tick = tick_of(node.due); tick > cursor_) {
      node.link.unlink();
      put_in_bucket(node, tick);
    } else if (!push_heap(node)) {
      return true;  // out of memory: the heap's timers go first, even if out of order
    }
  }
  return false;
}

void TimerStore::unload(Link& out) noexcept {
  while (!heap_.empty()) {
    TimerNode& node = *heap_.back().node;
    remove(node);
    out.push_back(node.link);
  }
  out.splice_back(unplaced_);
  for (Bucket& bucket : buckets_) out.splice_back(bucket.timers);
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
