#pragma once

// The pool's FIFO queue: a list of blocks of slots, with one word at each end. A task costs one
// compare-and-swap going in and one coming out, and writes three shared lines however many threads
// there are: the tail, its slot and the head.
//
// Each end has a lock-free fast path that knows no policy, and the pool's lock decides how far that
// path reaches:
//
//   The tail is leased. Under the lock, the pool works out how many tasks it could admit with no
//   further thought, and writes that limit into the tail. A full or closed pool, a missing thread
//   and the end of a block all look the same to a producer: no lease, so take the lock.
//
//   The head is open or shut. A pause, a stop, a surplus thread and a blocked submitter all look
//   the same to a worker: shut, so take the lock.
//
// The head also counts idle workers. One operation takes a task and ends its worker's idleness, so
// "queued tasks minus idle workers", which the capacity bounds, is exact at every instant.
//
// A thread reads an end's block pointer between reading its word and swapping it. The pointer
// changes only after the word has reached the end of the block, so a successful swap proves the
// pointer right, and a claimed slot keeps its block alive.
//
// Rejected: a fixed ring, whose memory follows the capacity; per-worker queues, which give up FIFO
// order and exact bounds; tickets from fetch-and-add, which cannot be refused once drawn.

#include <crewpool/platform/atomic.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "platform/spin.hpp"
#include "pool/block_store.hpp"
#include "pool/queue_words.hpp"

namespace crewpool::detail {

class SlotQueue {
 public:
  // A slot that its holder must fill. With `must_wake`, the holder has also started a search, and
  // must hand it to a sleeping worker.
  struct Claim {
    Slot* slot = nullptr;
    // A whole word: GCC zeroes padding through the stack, and the loads that follow stall.
    std::uintptr_t must_wake = false;
  };

  // One worker's dealings with the queue.
  struct Reader {
    bool idle = false;
    bool producer_is_close = false;  // its last look at the tail found a producer just ahead
    // Slots read are reported a block at a time, to spare an atomic operation a task.
    Block* block = nullptr;
    std::uint32_t unreported = 0;
  };

  enum class Miss {
    empty,
    needs_lock,
    lost_race,  // to another worker
    caught_up   // with a busy producer; the next try looks at the tail again
  };
  struct Taken {
    Slot* slot = nullptr;
    Miss miss = Miss::empty;
  };

  struct Counts {
    std::int64_t entries;
    std::int64_t idle;
    std::int64_t taken;  // by readers, ever
  };

  SlotQueue();
  SlotQueue(const SlotQueue&) = delete;
  SlotQueue& operator=(const SlotQueue&) = delete;
  ~SlotQueue();

  // Lock-free.

  Claim try_claim() noexcept { return claim_if<&Tail::leased>(); }
  Claim try_overflow() noexcept { return claim_if<&Tail::may_overflow>(); }
  // A reader that finds it empty is counted as idle from then on.
  Taken try_take(Reader& reader) noexcept { return take_in_block(reader, Access::if_open); }
  void report(Reader& reader) noexcept;
  // May be out of date by the time it returns, and orders nothing.
  bool has_entries() const noexcept { return has_entries(tail_.load(relaxed)); }
  // Hints to spin on, which order nothing. Progress changes when a worker takes a task or idles.
  bool head_is_open() const noexcept { return head_.load(relaxed).open(); }
  bool has_idle_reader() const noexcept { return head_.load(relaxed).idle() > 0; }
  std::uint64_t progress() const noexcept { return head_.load(relaxed).with_open(false).bits; }
  struct Traffic {
    std::int64_t taken;
    std::int64_t admitted;
  };
  Traffic traffic() const noexcept {
    return {head_.load(relaxed).passed(), tail_.load(relaxed).passed()};
  }

  // At most one search runs at a time. True if the caller now holds it.
  bool begin_search() noexcept;
  // Ends the caller's search, unless tasks wait while workers sleep: then it returns false, and the
  // caller must hand the search on.
  bool end_search() noexcept;

  BlockStore& store() noexcept { return store_; }

  // Under the pool's lock.

  Counts counts() const noexcept;

  // Also ends an overflow lease.
  void end_lease() noexcept;
  // Claims a slot, and leases up to `more` after it. Needs the lease ended. Throws std::bad_alloc.
  Claim claim(std::int64_t more);
  // Needs the lease ended.
  void lease_overflow() noexcept;
  bool has_overflow_lease() const noexcept { return overflow_from_.has_value(); }
  // The claims made on overflow leases so far.
  std::uint64_t overflowed() const noexcept;

  // Whether open or shut. Null if it is empty.
  Slot* take(Reader& reader) noexcept;
  void set_idle(Reader& reader, bool idle) noexcept;
  void set_open(bool open) noexcept;

  void set_sleepers(bool any) noexcept;
  void abandon_search() noexcept;
  // Begins a search for the caller to hand to a sleeper, if tasks wait and nobody is looking.
  bool begin_search_if_needed() noexcept;

  // A sweep removes entries from the middle. The head must be shut, with nobody taking, from
  // front() until skip(), but only those two need the lock.

  struct Cursor {
    Block* block;
    std::uint32_t index;

    Slot& step_forward() noexcept;
    Slot& step_back() noexcept;
  };

  Cursor front() const noexcept;
  void skip(std::int64_t entries) noexcept;

 private:
  enum class Access { if_open, locked };

  template <auto Allowed>
  Claim claim_if() noexcept;
  Taken take_in_block(Reader& reader, Access access) noexcept;
  static bool producer_is_just_ahead(Head head) noexcept;
  Slot* hand_out(Reader& reader, Block& block, Head seen, std::uint32_t limit) noexcept;
  static void prefetch_first_slots(const Block& block, std::uint32_t from,
                                   std::uint32_t limit) noexcept;
  static void give_way(std::uint64_t lap) noexcept;
  void move_head_to_next_block() noexcept;
  // Relaxed: a head of any age that is level with `tail` proves those tasks taken.
  bool has_entries(Tail tail) const noexcept { return !head_.load(relaxed).level_with(tail); }

  // Every change to an end is a release, and pairs with the acquire that begins each later one. So
  // each sees the block pointer, and the tasks' effects, of all that came before. The swap need not
  // acquire: a task that passes an end never lets its word come back to the value that was read.
  template <class End, class Change>
  static End update(Atomic<End>& word, Change change) noexcept {
    for (;;) {
      End seen = word.load(acquire);
      const End next = change(seen);
      if (next.bits == seen.bits || word.compare_exchange_weak(seen, next, release, relaxed)) {
        return seen;
      }
    }
  }

  alignas(false_sharing_range) Atomic<Tail> tail_{};
  Atomic<Block*> tail_block_;  // relaxed: ordered by tail_
  alignas(false_sharing_range) Atomic<Head> head_{};
  Atomic<Block*> head_block_;  // relaxed: ordered by head_
  alignas(false_sharing_range) BlockStore store_;

  // Guarded by the pool's lock.
  std::optional<std::uint32_t> overflow_from_;
  std::uint64_t overflowed_ = 0;
  std::int64_t skipped_ = 0;
};

// Slots are written on one core and read on another, so both ends fetch lines ahead. Between two
// dies a line takes as long to come as twenty small tasks take.
inline constexpr std::uint32_t slots_ahead = 24;
inline constexpr std::uint32_t jobs_ahead = 8;

template <auto Allowed>
SlotQueue::Claim SlotQueue::claim_if() noexcept {
  for (;;) {
    const Tail seen = tail_.load(acquire);
    if (!(seen.*Allowed)()) return {};
    Block* block = tail_block_.load(relaxed);
    const Tail next = seen.advanced().with_searching(seen.searching() || seen.sleepers());
    Tail found = seen;
    // Pairs with end_lease(), so that `block` was read before claim() replaces it.
    if (tail_.compare_exchange_strong(found, next, release, relaxed)) [[likely]] {
      const std::uint32_t index = seen.index();
      if (index + slots_ahead < Block::size) prefetch_to_write(&block->slots[index + slots_ahead]);
      return {&block->slots[index], seen.needs_searcher()};
    }
    if (found.index() != seen.index()) give_way(seen.lap());
  }
}

inline bool SlotQueue::producer_is_just_ahead(Head head) noexcept {
  const std::uint32_t batch = head.limit() - head.index();
  return batch > 1 && batch < 128 && head.limit() < Block::size;
}

// Follows a successful swap of the head from `seen`. The slots below `limit` have been claimed by
// writers.
inline Slot* SlotQueue::hand_out(Reader& reader, Block& block, Head seen,
                                 std::uint32_t limit) noexcept {
  const std::uint32_t index = seen.index();
  if (index >= seen.limit()) prefetch_first_slots(block, index + 1, limit);
  if (index + slots_ahead < limit) prefetch_to_write(&block.slots[index + slots_ahead]);
  if (index + jobs_ahead < limit) block.slots[index + jobs_ahead].prefetch_job();
  if (reader.block != &block) [[unlikely]] {
    report(reader);
    reader.block = &block;
  }
  ++reader.unreported;
  reader.idle = false;
  return &block.slots[index];
}

inline SlotQueue::Taken SlotQueue::take_in_block(Reader& reader, Access access) noexcept {
  for (;;) {
    const Head seen = head_.load(acquire);
    if (access == Access::if_open && !seen.open()) return {.miss = Miss::needs_lock};
    const std::uint32_t index = seen.index();
    Head found = seen;
    Head next = seen;

    if (index >= seen.limit()) {
      if (std::exchange(reader.producer_is_close, false)) return {.miss = Miss::caught_up};
      const Tail tail = tail_.load(relaxed);  // the head orders the block, and a slot its task
      if (seen.level_with(tail)) {
        if (reader.idle) return {.miss = Miss::empty};
        reader.idle =
            head_.compare_exchange_strong(found, seen.with_more_idle(1), release, relaxed);
        continue;
      }
      if (index == Block::size) return {.miss = Miss::needs_lock};
      next = seen.with_limit(seen.reach(tail));
      reader.producer_is_close = producer_is_just_ahead(next);
    }

    Block* block = head_block_.load(relaxed);
    next = next.advanced().with_more_idle(reader.idle ? -1 : 0);
    // It releases as update() does. The acquire pairs with set_open(): since `seen` was read, a
    // sweep may have shut the head, refilled the slot and opened the head again with the same word.
    if (head_.compare_exchange_strong(found, next, acq_rel, relaxed)) [[likely]] {
      return {hand_out(reader, *block, seen, next.limit())};
    }
    if (found.index() != index) return {.miss = Miss::lost_race};
  }
}

}  // namespace crewpool::detail
