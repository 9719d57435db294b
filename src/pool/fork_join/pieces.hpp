#pragma once

// How the threads that have a seat at one fork divide its pieces, and how it ends.
//
// They claim chunks from cursors that lie on the owner's stack. A thief holds nothing but its
// current chunk, so it can leave after any of them, and takes a queued task within microseconds.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/pool/detail/fork.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace crewpool::detail {

class WorkerLender;

// A long loop's pieces, in equal parts. Each thread starts on the part of its seat, so it has that
// cursor to itself, and finds the same data in its cache when the loop is repeated.
struct Stripes {
  Stripes(std::size_t pieces, std::size_t width) noexcept;

  struct alignas(cache_line) Stripe : PieceCursor {};
  static constexpr std::size_t most = 16;

  std::size_t count;
  std::size_t share;  // of one thread, in pieces
  union {
    std::array<Stripe, most> parts;  // only `count` are made
  };
};

// Under the deque's lock.
std::size_t free_seats(const Fork& fork, std::size_t width) noexcept;
void add_thief(Fork& fork) noexcept;

// Runs pieces until none is unclaimed. False if it left early, because `lender` needs this worker.
bool run_pieces(Fork& fork, std::size_t seat, const WorkerLender* lender = nullptr) noexcept;
// Stops the fork with the exception being handled, or reports that if it has stopped already.
void stop_with_current_error(Fork& fork) noexcept;
// The fork may be gone when this returns.
void remove_thief(Fork& fork, bool left_early = false) noexcept;

// For the owner, once the fork has left its deque.
bool has_thieves(const Fork& fork) noexcept;
// Announces a sleep. Whatever it has missed by then, it must look for between these two.
void prepare_to_sleep(Fork& fork) noexcept;
// Until the last thief has left, or wake_owners_above() is called. May return early.
void sleep_on(Fork& fork) noexcept;
// After a share: wakes the owners that wait for the forks that `scope` is part of.
void wake_owners_above(const ForkScope& scope) noexcept;

}  // namespace crewpool::detail
