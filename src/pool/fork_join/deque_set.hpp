#pragma once

#include <crewpool/platform/atomic.hpp>

#include <cstddef>
#include <optional>

#include "platform/mutex.hpp"
#include "pool/fork_join/deque.hpp"

namespace crewpool::detail {

// The deques of one pool. A thread borrows one for as long as it forks or steals, so there are as
// many as threads ever did so at once. They last as long as the set, and thieves need no lock to
// walk them. Thread-safe.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): thieves poll the first line
class DequeSet {
  // NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): likewise `next`
  struct Node {
    Deque deque;
    Atomic<bool> lent{true};
    alignas(false_sharing_range) Node* next = nullptr;  // constant once published
  };

 public:
  class Loan {
   public:
    explicit Loan(DequeSet& set) : node_(set.lend()) {}  // throws std::bad_alloc
    ~Loan();
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    Deque& deque() const noexcept { return node_.deque; }

   private:
    Node& node_;
  };

  DequeSet() noexcept;
  ~DequeSet();
  DequeSet(const DequeSet&) = delete;
  DequeSet& operator=(const DequeSet&) = delete;

  // What an owner passes to Deque::share().
  Deque::Then after_sharing() const noexcept {
    return can_take_over_.load(relaxed) ? Deque::Then::hide_later_forks
                                        : Deque::Then::share_later_forks;
  }

  bool has_offer() const noexcept;
  // Whether any other has forks, private ones included. A hint.
  bool has_forks_besides(const Deque& deque) const noexcept;
  // As Deque::steal(), from any.
  std::optional<Seat> steal(std::size_t width, const Fork* within) noexcept;
  // Asks the owners that seem to have private forks to share them. False if there is none.
  bool ask() noexcept;
  // When it returns, each fork is either seen by has_offer(), or its owner is yet to return from
  // share(), and will then see all that the caller did before.
  void take_over() noexcept;

 private:
  Node& lend();
  Node* first() const noexcept { return first_.load(acquire); }  // pairs with lend()

  const std::uint64_t serial_;  // unlike its address, never that of an earlier set
  Atomic<Node*> first_{nullptr};
  Atomic<bool> can_take_over_;                // relaxed: it guards no data
  alignas(false_sharing_range) Mutex mutex_;  // for adding a deque, and for a takeover
};

}  // namespace crewpool::detail
