#pragma once

// A worker that merely slept could be the one thread able to run what it waits for. So it follows
// the future's inputs to the tasks that hold it up, and runs those that are queued in its own pool.
//
// It watches every future on the way, and looks at one again only when that has changed. So a chain
// of any length costs the same for each step, and a change wakes only those who wait for it.

#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/link.hpp>

#include <unordered_set>

#include "platform/wait_list.hpp"

namespace crewpool::detail {

class Frontier final : FutureState::Inputs {
 public:
  Frontier(FutureState& goal, Event event) noexcept : goal_(goal), event_(event) {}
  ~Frontier() { remove(roots_); }

  // Under a timeout a worker only waits, since it could not leave a task that it had started.
  static bool may_help(const FutureState& state) noexcept {
    const StateWord word = state.word();
    return !word.pending() || !word.has(StateWord::timed);
  }

  void help_until_reached();

 private:
  struct Sibling : Link {};
  struct Changed : Link {};
  struct Node final : Sibling, Changed, Listener, Recycled {
    Node(Frontier& tree, Ref<FutureState>& future, Event event) noexcept
        : frontier(tree), state(std::move(future)), awaited(event) {}
    void notify() noexcept override;

    Frontier& frontier;
    const Ref<FutureState> state;
    const Event awaited;
    Link inputs;
  };

  void add(Ref<FutureState> input, Event awaited) override;
  void add_shared(Ref<FutureState> input, Event awaited) override;
  void add_to(Link& siblings, Ref<FutureState>& input, Event awaited);
  void remove(Link& nodes) noexcept;
  Node& next_changed();
  void visit(Node& node);

  FutureState& goal_;
  const Event event_;
  Link roots_;  // the goal and the shared inputs
  std::unordered_set<const FutureState*> shared_;
  Node* visited_ = nullptr;
  Link found_;  // its inputs, which are visited next

  Atomic<bool> has_changes_{false};  // relaxed: a hint, which the lock confirms
  Mutex mutex_;                      // guards the rest, and each node's Changed link
  Link changed_;
  WaitList sleeper_{mutex_};
};

}  // namespace crewpool::detail
