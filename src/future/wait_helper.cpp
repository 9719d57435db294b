#include "future/wait_helper.hpp"

#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/detail/job.hpp>

#include <mutex>
#include <utility>

#include "future/places.hpp"
#include "future/trampoline.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

void WaitHelper::Node::notify() noexcept {
  // The end of an input of a race may free the worker to run another.
  const bool matters =
      !state->word().reached(awaited) || path.race != 0 || state.get() == helper.goal_.get();
  {
    const std::lock_guard lock(helper.mutex_);
    if (Changed::alone()) helper.changed_.push_back(static_cast<Changed&>(*this));
    if (!matters) return;
    helper.must_wake_.store(true, relaxed);
    helper.sleeper_.wake_all();
  }
  if (helper.on_change_ != nullptr && !helper.reached()) helper.on_change_->notify();
}

void WaitHelper::help_until_reached() {
  while (!reached()) {
    if (!help_once() && !reached()) sleep_until_changed();
  }
}

bool WaitHelper::help_once() {
  if (roots_.alone()) {
    Ref<FutureState> goal = another_ref(*goal_);
    add_to(roots_, goal, event_, {});
  }
  while (!reached()) {
    Node* node = next_changed();
    if (node == nullptr) return help_in_race();
    if (visit(*node)) return true;
  }
  return false;
}

WaitHelper::Node* WaitHelper::next_changed() noexcept {
  const std::lock_guard lock(mutex_);
  changed_.next()->splice_back(found_);  // in front of the first
  if (changed_.alone()) {
    must_wake_.store(false, relaxed);
    return nullptr;
  }
  auto& first = static_cast<Changed&>(*changed_.next());
  first.unlink();
  return &static_cast<Node&>(first);
}

void WaitHelper::sleep_until_changed() {
  static constinit thread_local Spinner spinner;
  const auto must_wake = [this] { return must_wake_.load(relaxed); };
  Trampoline::notify_postponed();
  if (spinner.spin_until(must_wake)) return;
  const Instant start = now();
  std::unique_lock lock(mutex_);
  sleeper_.wait_until(lock, never, must_wake);
  spinner.slept_since(start);
}

// Both return whether they ran a task.
bool WaitHelper::help(Node& node) {
  if (!node.state->help()) return false;
  node.notify();
  return true;
}

bool WaitHelper::visit(Node& node) {
  remove(node.inputs);
  node.Racing::unlink();
  FutureState& state = *node.state;
  if (state.word().reached(node.awaited)) {
    if (node.is_entrant) tried_.push_back(static_cast<Racing&>(node));
    return false;
  }
  const bool is_racing = node.path.race != 0;
  if (state.word().allows_help()) {
    if (!is_racing && help(node)) return true;
    if (state.is_queued_behind(nullptr)) break_cycles_through_this_thread(*goal_);
  } else if (!is_racing) {
    return false;
  }
  visited_ = &node;
  visited_race_ = 0;
  if (!state.needs_every_input() && !state.settled()) {
    visited_race_ = is_racing ? node.path.race : ++last_number_;
  }
  node.has_inputs = false;
  state.list_inputs(*this);
  Link& racing = state.word().allows_help() ? untried_ : tried_;
  if (is_racing) racing.push_back(static_cast<Racing&>(node));
  return false;
}

// The search for running inputs visits every node behind a race. So that a large race costs
// constant time for each task, its result serves for a few runs, but never for a decision to sleep.
bool WaitHelper::help_in_race() {
  if (untried_.alone()) return false;
  if (runs_before_next_search_ > 0) {
    --runs_before_next_search_;
    if (help_unopposed()) return true;
  }
  find_running_inputs();
  return help_unopposed();
}

bool WaitHelper::help_unopposed() {
  for (Link* link = untried_.next(); link != &untried_ && !reached();) {
    Node& node = racing_node(std::exchange(link, link->next()));
    const auto running = running_inputs_.find(node.path.race);
    if (running != running_inputs_.end() && running->second != node.path.input) continue;
    node.Racing::unlink();
    tried_.push_back(static_cast<Racing&>(node));
    const bool was_ready = node.state->word().ready();
    if (help(node)) return true;
    // Another worker has just taken it.
    if (was_ready && !node.state->word().ready()) find_running_inputs();
  }
  return false;
}

void WaitHelper::find_running_inputs() {
  constexpr std::size_t nodes_for_each_run = 64;
  for (Link* link = untried_.next(); link != &untried_; link = link->next()) {
    const FutureState& state = *racing_node(link).state;
    if (!state.word().has(StateWord::queued)) continue;
    this_thread.pool->let_free_workers_take(state);
    if (state.word().has(StateWord::queued)) break;  // no worker is left on its way
  }
  running_inputs_.clear();
  std::size_t nodes = 0;
  for (const Link* list : {&untried_, &tried_}) {
    for (Link* link = list->next(); link != list; link = link->next(), ++nodes) {
      const Node& node = racing_node(link);
      FutureState& state = *node.state;
      const StateWord word = state.word();
      const bool runs = word.reached(node.awaited)
                            ? node.is_entrant  // its race is about to hear
                            : !node.has_inputs && !word.ready() && state.is_advancing();
      if (!runs || (this_thread.task != nullptr && this_thread.task->is_within(state))) continue;
      const auto entry = running_inputs_.try_emplace(node.path.race, node.path.input).first;
      if (entry->second != node.path.input) entry->second = 0;
    }
  }
  runs_before_next_search_ = nodes / nodes_for_each_run;
}

WaitHelper::RacePath WaitHelper::path_of_input() noexcept {
  return visited_race_ != 0 ? RacePath{visited_race_, ++last_number_} : visited_->path;
}

void WaitHelper::add(Ref<FutureState> input, Event awaited) {
  const bool is_outstanding = !input->word().reached(awaited);
  const bool is_entrant = visited_race_ != 0;
  if (is_outstanding) visited_->has_inputs = true;
  if (!visited_->state->word().allows_help() || !(is_outstanding || is_entrant)) return;
  add_to(visited_->inputs, input, awaited, path_of_input()).is_entrant = is_entrant;
}

void WaitHelper::add_shared(Ref<FutureState> input, Event awaited) {
  if (!input->word().reached(awaited)) visited_->has_inputs = true;
  if (visited_->state->word().allows_help() && shared_.insert(input.get()).second) {
    add_to(roots_, input, Event::finished, path_of_input());
  }
}

WaitHelper::Node& WaitHelper::add_to(Link& siblings, Ref<FutureState>& input, Event awaited,
                                     RacePath path) {
  auto* node = new Node(*this, input, awaited, path);
  siblings.push_back(static_cast<Sibling&>(*node));
  {
    const std::lock_guard lock(mutex_);
    found_.push_back(static_cast<Changed&>(*node));
  }
  node->state->attach(*node, Listener::Role::watcher);
  return *node;
}

// With all that lies behind them.
void WaitHelper::remove(Link& nodes) noexcept {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): it cannot follow the unlinking
  while (!nodes.alone()) {
    auto& node = static_cast<Node&>(static_cast<Sibling&>(*nodes.next()));
    node.Sibling::unlink();
    node.Racing::unlink();
    nodes.splice_back(node.inputs);
    node.state->detach(node);
    {
      const std::lock_guard lock(mutex_);
      node.Changed::unlink();
    }
    delete &node;
  }
}

}  // namespace crewpool::detail
