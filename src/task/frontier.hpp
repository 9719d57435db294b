#pragma once

// A worker that merely slept could be the one thread able to run what it waits for. So it follows
// its futures to the steps that hold them up, and runs those that are queued in its own pool.
//
// The futures on the way form a tree, whose leaves are the frontier. A future is looked at again
// only when all that it listed have settled, so a chain of any length costs the same for each step.

#include <crewpool/platform/link.hpp>
#include <crewpool/task/future_state.hpp>

#include <cstddef>
#include <functional>
#include <utility>

namespace crewpool::detail {

class Frontier final : FutureState::Inputs {
 public:
  explicit Frontier(std::function<bool()> done) : done_(std::move(done)) {}
  ~Frontier();

  void aim_at(Ref<FutureState> goal);
  // Takes each step as far as it goes, until done. False if it is not done and nothing has changed.
  bool advance();
  // The same, but then sleeps until one of the steps changes or the Bell is rung for `done`.
  void advance_or_sleep();
  // Null unless there is exactly one.
  Ref<FutureState> only_step() const noexcept;

 private:
  struct Node final : Link, Recycled {
    Node(Ref<FutureState>& future, Node* waiter) : state(std::move(future)), parent(waiter) {}

    const Ref<FutureState> state;
    Node* const parent;
    std::size_t children = 0;
  };

  void add(Ref<FutureState> input) override { inputs_.push_back(std::move(input)); }
  bool expand(Node& leaf);
  static void retire(Node& leaf) noexcept;

  const std::function<bool()> done_;
  Link leaves_;
  FutureState::List inputs_;  // scratch
};

}  // namespace crewpool::detail
