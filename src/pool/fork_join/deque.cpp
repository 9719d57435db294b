#include "pool/fork_join/deque.hpp"

#include <algorithm>
#include <mutex>

#include "platform/spin.hpp"
#include "pool/fork_join/pieces.hpp"
#include "pool/fork_join/scope.hpp"

namespace crewpool::detail {

void Deque::set_mode(Mode mode) noexcept {
  mode_ = mode;
  limit_.store(mode == Mode::hiding ? shared_.load(relaxed) : asked, relaxed);
}

void Deque::share(Then then) noexcept {
  const std::lock_guard lock(lock_);
  shared_.store(size_.load(relaxed), relaxed);
  set_mode(then == Then::hide_later_forks ? Mode::hiding : Mode::open);
}

void Deque::finish_pop(Fork& fork) noexcept {
  newest_link_ = fork.link;
  const std::lock_guard lock(lock_);
  fork.closed = true;
  if (fork.depth < taken_.load(relaxed)) {
    taken_.store(fork.depth, relaxed);
    offer_link_ = fork.link;
  }
  shared_.store(std::min(shared_.load(relaxed), fork.depth), relaxed);
  set_mode(mode_);
}

void Deque::open() noexcept {
  calls_.store(calls() + 1, relaxed);
  const std::lock_guard lock(lock_);
  set_mode(Mode::open);
}

std::optional<Seat> Deque::steal(std::size_t width, const Fork* within) noexcept {
  const std::lock_guard lock(lock_);
  while (has_offer()) {
    Fork& fork = **offer_link_;
    prefetch_to_write(&fork.state);
    __builtin_prefetch(&fork);
    __builtin_prefetch(&fork.depth);
    const std::size_t seats = free_seats(fork, width);
    if (seats > 0 && within != nullptr && !descends_from(fork, *within)) break;
    if (seats <= 1) {
      taken_.store(fork.depth + 1, relaxed);
      offer_link_ = &fork.newer;
    }
    if (seats > 0) {
      add_thief(fork);
      return Seat{fork, *this, ++fork.seats_taken};
    }
  }
  return std::nullopt;
}

void Deque::give_back(const Seat& seat) noexcept {
  const std::lock_guard lock(lock_);
  Fork& fork = seat.fork;
  --fork.seats_taken;
  if (fork.closed || fork.depth >= taken_.load(relaxed)) return;
  taken_.store(fork.depth, relaxed);
  offer_link_ = fork.link;
}

void Deque::ask() noexcept {
  if (limit_.load(relaxed) == asked) return;
  const std::lock_guard lock(lock_);
  if (mode_ == Mode::hiding) set_mode(Mode::asked);
}

bool Deque::begin_takeover() noexcept {
  const std::lock_guard lock(lock_);
  if (mode_ == Mode::open) return false;
  set_mode(Mode::taking_over);
  return true;
}

void Deque::end_takeover() noexcept {
  const std::lock_guard lock(lock_);
  if (mode_ != Mode::taking_over) return;  // the owner has answered
  // The size is below shared_ while the owner waits for the lock, to pop a shared fork.
  shared_.store(std::max(shared_.load(relaxed), size_.load(acquire)), relaxed);  // see resize()
  set_mode(Mode::open);
}

}  // namespace crewpool::detail
