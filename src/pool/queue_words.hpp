#pragma once

// The two words that the queue's fast paths compare and swap, as values with pure transitions.

#include <cstdint>

#include "pool/block_store.hpp"

namespace crewpool::detail {

// What both ends hold: a position, and how far it may advance without asking.
//
//   bits 0-8 index | 9-17 limit | 18-38 the end's own | 39-63 lap
//
// The lap is the low bits of the block's number. It tells blocks apart for 17 billion tasks, which
// bounds both the queue's length and how long a thread may stall inside one compare-and-swap.
template <class Self>
struct QueueEnd {
  std::uint64_t bits;

  std::uint32_t index() const noexcept { return bits & slot_mask; }
  std::uint32_t limit() const noexcept { return (bits >> limit_shift) & slot_mask; }
  std::uint64_t lap() const noexcept { return bits >> lap_shift; }
  // Slots behind it. Starts again from zero when the lap does.
  std::int64_t passed() const noexcept {
    return static_cast<std::int64_t>(lap() * Block::size + index());
  }

  Self advanced(std::uint32_t slots = 1) const noexcept { return {bits + slots}; }
  Self with_limit(std::uint32_t limit) const noexcept {
    return {(bits & ~(slot_mask << limit_shift)) | (std::uint64_t{limit} << limit_shift)};
  }
  Self at_start_of(const Block& block) const noexcept {
    return {(bits & own_mask) | (block.number << lap_shift)};
  }

 protected:
  static constexpr std::uint64_t slot_mask = 0x1FF;
  static constexpr unsigned limit_shift = 9;
  static constexpr unsigned own_shift = 18;
  static constexpr unsigned lap_shift = 39;
  static constexpr std::uint64_t own_mask = (1ULL << lap_shift) - (1ULL << own_shift);
  static_assert(Block::size <= slot_mask);

  Self with_flag(std::uint64_t flag, bool set) const noexcept {
    return {set ? bits | flag : bits & ~flag};
  }
};

// Where tasks go in. Its limit is the lease.
struct Tail : QueueEnd<Tail> {
  bool leased() const noexcept { return index() < limit(); }
  // A lease for the rest of the block, but only to those who may exceed the capacity.
  bool has_overflow_lease() const noexcept { return bits & overflow_flag; }
  bool may_overflow() const noexcept { return has_overflow_lease() && index() < Block::size; }

  // Some worker has promised to look at the queue before it sleeps or runs a task.
  bool searching() const noexcept { return bits & searching_flag; }
  // Some worker is asleep, and would be allowed to take a task.
  bool sleepers() const noexcept { return bits & sleepers_flag; }
  bool needs_searcher() const noexcept { return sleepers() && !searching(); }

  Tail with_overflow_lease(bool set) const noexcept { return with_flag(overflow_flag, set); }
  Tail with_searching(bool set) const noexcept { return with_flag(searching_flag, set); }
  Tail with_sleepers(bool set) const noexcept { return with_flag(sleepers_flag, set); }

 private:
  static constexpr std::uint64_t searching_flag = 1ULL << own_shift;
  static constexpr std::uint64_t sleepers_flag = searching_flag << 1U;
  static constexpr std::uint64_t overflow_flag = sleepers_flag << 1U;
};

// Where tasks come out. Its limit is how far the tail is known to have come, so that a worker with
// a backlog never reads the producers' cache line.
struct Head : QueueEnd<Head> {
  // Workers may pass without the pool's lock.
  bool open() const noexcept { return bits & open_flag; }
  // Workers that have no task, asleep or not.
  std::uint32_t idle() const noexcept { return (bits / one_idle) & most_idle; }

  Head with_open(bool set) const noexcept { return with_flag(open_flag, set); }
  Head with_more_idle(int change) const noexcept {
    return {bits + static_cast<std::uint64_t>(change) * one_idle};
  }

  // How far into this block the tail has come. `tail` must have been read after this head.
  std::uint32_t reach(Tail tail) const noexcept {
    return tail.lap() == lap() ? tail.index() : Block::size;
  }
  bool level_with(Tail tail) const noexcept {
    return tail.lap() == lap() && tail.index() == index();
  }

  static constexpr std::uint32_t most_idle = (1U << 20U) - 1;

 private:
  static constexpr std::uint64_t open_flag = 1ULL << own_shift;
  static constexpr std::uint64_t one_idle = open_flag << 1U;
};

}  // namespace crewpool::detail
