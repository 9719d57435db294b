#pragma once

// One thread's unfinished forks, oldest first. They stay on its stack, linked through themselves,
// so the deque has no limit and allocates nothing. The owner works at the newest end, and thieves
// at the oldest.
//
//   0 ........ taken ........ shared ........ size
//     no use to    on offer        private
//     a thief
//
// A fork is private until a thief asks, and then costs its owner a few plain stores: no atomic
// read-modify-write and no fence. The owner's next push or pop sees that a thief has asked, and
// shares all that it has. A shared fork is pushed and popped under the lock.
//
// An owner that is blocked, or busy in one long piece, does not answer. Then the thief shares its
// forks for it, which is Dekker's handshake with all of the cost on one side:
//
//   owner                         thief
//   store size                    store limit (begin_takeover)
//   compiler fence                os::fence_all_threads()
//   load limit                    load size (end_takeover)
//
// Either the owner sees that it was asked and takes the lock, or the thief sees the new size. Where
// the system has no such fence, a deque stays asked for ever, and every fork goes through the lock.
//
// What a steal costs, on 64 cores as on two. The thief writes five shared lines: this lock, the
// fork, a cursor, and twice the team's count of thieves. To find a victim it reads one line of each
// deque, and those change only at a steal or a share. The owner takes the lock twice. Only a
// takeover grows with the machine, since it interrupts each core that runs a thread of the process.
// So one thief does it at a time, once for all deques, and only when nothing has been on offer for
// microseconds; and a deque needs no second one until its owner has forked again.
//
// Rejected: Chase and Lev's deque, whose pop has a fence that costs more than all the rest of a
// fork; a split deque alone, as in Lace, where a blocked owner hides its work; a system-wide fence
// at every steal, which takes longer than a short loop.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/pool/detail/fork.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "platform/spin_lock.hpp"

namespace crewpool::detail {

class Deque;

// A thief's right to run pieces of a fork, which cannot end until the thief has left it.
struct Seat {
  Fork& fork;
  Deque& victim;
  std::size_t number;  // the owner has 0
};

class Deque {
 public:
  // For the owner.

  // False if thieves have asked: then it must call share().
  [[nodiscard]] bool push(Fork& fork) noexcept {
    fork.depth = size_.load(relaxed);
    fork.link = newest_link_;
    *newest_link_ = &fork;
    newest_link_ = &fork.newer;
    return resize(fork.depth + 1) != asked;
  }
  // False if a thief may know of it. Then one of the next two must follow.
  [[nodiscard]] bool try_pop(Fork& fork) noexcept {
    if (fork.depth < resize(fork.depth)) return false;
    newest_link_ = fork.link;
    return true;
  }
  // Leaves it in the deque. Returns as push() does.
  [[nodiscard]] bool undo_pop(const Fork& fork) noexcept { return resize(fork.depth + 1) != asked; }
  // No thief gets a seat after this.
  void finish_pop(Fork& fork) noexcept;

  enum class Then { hide_later_forks, share_later_forks };
  void share(Then then) noexcept;
  // For an empty deque: its next fork will be shared at once, so no thief needs to take over.
  void open() noexcept;

  // For thieves.

  // Hints, which order nothing.
  bool has_offer() const noexcept { return taken_.load(relaxed) < shared_.load(relaxed); }
  bool hides_forks() const noexcept { return shared_.load(relaxed) < size_.load(relaxed); }

  // How many outermost calls have ended on it. It may wrap.
  std::uint32_t calls() const noexcept { return calls_.load(relaxed); }

  // A seat at the oldest fork that has use for one. With `within`, only if it descends from that.
  // A loop has seats for `width` threads.
  std::optional<Seat> steal(std::size_t width, const Fork* within) noexcept;
  // For a thief that leaves pieces unclaimed.
  void give_back(const Seat& seat) noexcept;
  void ask() noexcept;

  // For one thief at a time. If the first returns true, os::fence_all_threads() and the second must
  // follow. After that no fork is private, and the owner will call share() for its next one.
  bool begin_takeover() noexcept;
  void end_takeover() noexcept;

 private:
  enum class Mode : std::uint8_t {
    hiding,       // -> any other
    asked,        // -> hiding, by share(); taking_over; open
    taking_over,  // -> hiding, by share(); open
    open          // -> hiding, by share(). The owner is certain to see that it was asked.
  };
  static constexpr std::size_t asked = SIZE_MAX;

  // Returns the limit.
  std::size_t resize(std::size_t size) noexcept {
    size_.store(size, release);  // pairs with end_takeover()
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return limit_.load(relaxed);
  }
  void set_mode(Mode mode) noexcept;

  // Written under the lock. The atomics are relaxed: without the lock they are hints, apart from
  // the handshake above.
  alignas(false_sharing_range) SpinLock lock_;
  Mode mode_ = Mode::open;
  Atomic<std::size_t> limit_{asked};  // forks below it need the lock: shared_, or all once asked
  Atomic<std::size_t> shared_{0};
  Atomic<std::size_t> taken_{0};
  Fork** offer_link_ = &oldest_;  // to the fork at taken_

  // Written by the owner.
  Fork* oldest_ = nullptr;
  alignas(false_sharing_range) Atomic<std::size_t> size_{0};
  Fork** newest_link_ = &oldest_;
  Atomic<std::uint32_t> calls_{0};
};

}  // namespace crewpool::detail
