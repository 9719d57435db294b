#include "pool/slot_queue.hpp"

#include <algorithm>

namespace crewpool::detail {
namespace {

std::int64_t position(const Block* block, std::uint32_t index) noexcept {
  return static_cast<std::int64_t>(block->number * Block::size + index);
}

}  // namespace

SlotQueue::SlotQueue() {
  Block* first = store_.take(nullptr);
  tail_block_.store(first, relaxed);
  head_block_.store(first, relaxed);
}

// The pool has drained it, and every reader has reported.
SlotQueue::~SlotQueue() {
  for (Block* block = head_block_.load(relaxed); block != nullptr;) {
    BlockStore::destroy(std::exchange(block, block->next));
  }
}

// A producer that loses a race stands back, so that the winner can work from its own cache. One
// that keeps losing is part of a flood, and its CPU is better spent on a worker.
void SlotQueue::give_way(std::uint64_t lap) noexcept {
  static constinit thread_local std::uint64_t last_lap = 0;
  static constinit thread_local unsigned losses = 0;
  losses = lap - std::exchange(last_lap, lap) <= 1 ? losses + 1 : 1;
  if (losses < 8) return relax(4 * losses);
  losses = 0;
  std::this_thread::yield();
}

// Each claim fetches the slot `slots_ahead` further on, which leaves out the first ones of a
// stretch.
[[gnu::noinline]] void SlotQueue::prefetch_first_slots(const Block& block, std::uint32_t from,
                                                       std::uint32_t limit) noexcept {
  for (std::uint32_t index = from; index < std::min(from + slots_ahead, limit); ++index) {
    prefetch_to_write(&block.slots[index]);
  }
}

[[gnu::noinline]] void SlotQueue::report(Reader& reader) noexcept {
  if (reader.block == nullptr) return;
  store_.done_with(*std::exchange(reader.block, nullptr), std::exchange(reader.unreported, 0));
}

SlotQueue::Counts SlotQueue::counts() const noexcept {
  const Head head = head_.load(acquire);  // first, so that it cannot have passed the tail
  const Tail tail = tail_.load(relaxed);
  const std::int64_t front = position(head_block_.load(relaxed), head.index());
  return {.entries = position(tail_block_.load(relaxed), tail.index()) - front,
          .idle = head.idle(),
          .taken = front - skipped_};
}

void SlotQueue::end_lease() noexcept {
  const Tail last = update(tail_, [](Tail tail) {
    return tail.leased() ? tail.with_limit(0) : tail.with_overflow_lease(false);
  });
  if (const auto from = std::exchange(overflow_from_, {})) overflowed_ += last.index() - *from;
}

void SlotQueue::lease_overflow() noexcept {
  overflow_from_ = update(tail_, [](Tail tail) { return tail.with_overflow_lease(true); }).index();
}

std::uint64_t SlotQueue::overflowed() const noexcept {
  const std::uint32_t index = tail_.load(relaxed).index();  // a statistic orders nothing
  return overflowed_ + index - overflow_from_.value_or(index);
}

SlotQueue::Claim SlotQueue::claim(std::int64_t more) {
  Block* block = tail_block_.load(relaxed);
  const bool new_block = tail_.load(relaxed).index() == Block::size;  // as end_lease() saw it
  if (new_block) {
    block = block->next = store_.take(block);
    tail_block_.store(block, relaxed);
    prefetch_first_slots(*block, 0, Block::size);
  }
  const Tail before = update(tail_, [&](Tail tail) {
    const Tail next = (new_block ? tail.at_start_of(*block) : tail).advanced();
    const auto leased = std::clamp<std::int64_t>(more, 0, Block::size - next.index());
    return next.with_limit(next.index() + static_cast<std::uint32_t>(leased))
        .with_searching(tail.searching() || tail.sleepers());
  });
  return {&block->slots[new_block ? 0 : before.index()], before.needs_searcher()};
}

Slot* SlotQueue::take(Reader& reader) noexcept {
  for (;;) {
    const Taken taken = take_in_block(reader, Access::locked);
    if (taken.slot != nullptr || taken.miss == Miss::empty) return taken.slot;
    if (taken.miss == Miss::needs_lock) move_head_to_next_block();
  }
}

void SlotQueue::move_head_to_next_block() noexcept {
  Block* finished = head_block_.load(relaxed);
  head_block_.store(finished->next, relaxed);
  update(head_, [&](Head head) { return head.at_start_of(*finished->next); });
  store_.done_with(*finished, 1);
}

void SlotQueue::set_idle(Reader& reader, bool idle) noexcept {
  if (std::exchange(reader.idle, idle) == idle) return;
  update(head_, [=](Head head) { return head.with_more_idle(idle ? 1 : -1); });
}

void SlotQueue::set_open(bool open) noexcept {
  update(head_, [=](Head head) { return head.with_open(open); });
}

// The search lives in the tail word, which every producer swaps anyway. A worker that stops looking
// and a producer that adds a task are therefore in one order, and whichever comes second sees the
// other: no wake-up is lost, and neither side needs a fence.

bool SlotQueue::begin_search() noexcept {
  return !update(tail_, [](Tail tail) { return tail.with_searching(true); }).searching();
}

bool SlotQueue::end_search() noexcept {
  bool ends = false;
  update(tail_, [&](Tail tail) {
    ends = !tail.sleepers() || !has_entries(tail);
    return tail.with_searching(!ends);
  });
  return ends;
}

void SlotQueue::abandon_search() noexcept {
  update(tail_, [](Tail tail) { return tail.with_searching(false); });
}

void SlotQueue::set_sleepers(bool any) noexcept {
  update(tail_, [=](Tail tail) { return tail.with_sleepers(any); });
}

bool SlotQueue::begin_search_if_needed() noexcept {
  bool begins = false;
  update(tail_, [&](Tail tail) {
    begins = tail.needs_searcher() && has_entries(tail);
    return begins ? tail.with_searching(true) : tail;
  });
  return begins;
}

SlotQueue::Cursor SlotQueue::front() const noexcept {
  return {head_block_.load(relaxed), head_.load(relaxed).index()};  // as set_open() saw it
}

void SlotQueue::skip(std::int64_t entries) noexcept {
  skipped_ += entries;
  while (entries > 0) {
    if (front().index == Block::size) move_head_to_next_block();
    const auto [block, index] = front();
    const auto slots =
        static_cast<std::uint32_t>(std::min<std::int64_t>(entries, Block::size - index));
    update(head_, [=](Head head) { return head.advanced(slots); });
    store_.done_with(*block, slots);
    entries -= slots;
  }
}

Slot& SlotQueue::Cursor::step_forward() noexcept {
  if (index == Block::size) *this = {block->next, 0};
  return block->slots[index++];
}

Slot& SlotQueue::Cursor::step_back() noexcept {
  if (index == 0) *this = {block->previous, Block::size};
  return block->slots[--index];
}

}  // namespace crewpool::detail
