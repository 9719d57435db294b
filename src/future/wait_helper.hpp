#pragma once

// A worker that merely slept could be the one thread able to run what it waits for. So it follows
// the future's inputs to the tasks that hold it up, and runs those that are queued in its own pool.
//
// It watches every future on the way, and looks at one again only when that has changed. So a chain
// of any length costs the same for each step. An input that merely settles wakes nobody: the future
// that waits for it changes too, if there is anything to do.
//
// A race is different, since a worker cannot leave a slow input when a fast one wins. It runs a
// task of one input only while no other input has a task that is running or about to be taken,
// and none has settled.

#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/link.hpp>

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>

#include "platform/wait_list.hpp"

namespace crewpool::detail {

// For one worker at a time.
class WaitHelper final : FutureState::Inputs {
 public:
  // `on_change` is told whenever help_once() may have something to do, under a lock of a future.
  WaitHelper(FutureState& goal, Event event, Listener* on_change = nullptr) noexcept
      : goal_(another_ref(goal)), event_(event), on_change_(on_change) {}
  ~WaitHelper() { remove(roots_); }

  // Both may throw std::bad_alloc. The second returns whether it ran a task.
  void help_until_reached();
  bool help_once();

 private:
  // Races and their inputs are numbered as they are found. 0 is none.
  struct RacePath {
    std::uint64_t race = 0;   // the outermost that a future lies behind
    std::uint64_t input = 0;  // of the innermost race, through which it was reached
  };
  struct Sibling : Link {};  // in roots_, or in its parent's inputs
  struct Changed : Link {};  // in changed_ or found_
  struct Racing : Link {};   // in untried_ or tried_
  // A future that is being watched.
  struct Node final : Sibling, Changed, Racing, Listener, Recycled {
    Node(WaitHelper& tree, Ref<FutureState>& future, Event event, RacePath within) noexcept
        : helper(tree), state(std::move(future)), awaited(event), path(within) {}
    void notify() noexcept override;

    WaitHelper& helper;
    const Ref<FutureState> state;
    const Event awaited;
    const RacePath path;
    bool has_inputs = false;
    bool is_entrant = false;  // a direct input of a race
    Link inputs;
  };

  static Node& racing_node(Link* link) noexcept {
    return static_cast<Node&>(static_cast<Racing&>(*link));
  }

  bool reached() const noexcept { return goal_->word().reached(event_); }
  void add(Ref<FutureState> input, Event awaited) override;
  void add_shared(Ref<FutureState> input, Event awaited) override;
  RacePath path_of_input() noexcept;
  Node& add_to(Link& siblings, Ref<FutureState>& input, Event awaited, RacePath path);
  void remove(Link& nodes) noexcept;
  Node* next_changed() noexcept;
  void sleep_until_changed();
  static bool help(Node& node);
  bool visit(Node& node);
  bool help_in_race();
  bool help_unopposed();
  void find_running_inputs();

  const Ref<FutureState> goal_;
  const Event event_;
  Listener* const on_change_;
  Link roots_;  // the goal and the shared inputs
  std::unordered_set<const FutureState*> shared_;
  Node* visited_ = nullptr;
  Link found_;  // its inputs, which are visited next

  Link untried_;  // the nodes behind a race that may be tasks to run
  Link tried_;    // the other nodes behind a race
  std::uint64_t last_number_ = 0;
  std::uint64_t visited_race_ = 0;  // 0 unless the visited node is a race
  // For each race, the input that has a running task, or 0 if several have.
  std::unordered_map<std::uint64_t, std::uint64_t> running_inputs_;
  std::size_t runs_before_next_search_ = 0;

  Atomic<bool> must_wake_{false};  // relaxed: written under the lock, and without it a hint
  Mutex mutex_;                    // guards the rest, and each node's Changed link
  Link changed_;
  WaitList sleeper_{mutex_};
};

}  // namespace crewpool::detail
