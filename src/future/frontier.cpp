#include "future/frontier.hpp"

#include <mutex>
#include <utility>

#include "future/graph.hpp"
#include "future/trampoline.hpp"

namespace crewpool::detail {

void Frontier::Node::notify() noexcept {
  const std::lock_guard lock(frontier.mutex_);
  if (Changed::alone()) frontier.changed_.push_back(static_cast<Changed&>(*this));
  frontier.has_changes_.store(true, relaxed);
  frontier.sleeper_.wake_all();
}

void Frontier::help_until_reached() {
  Ref<FutureState> goal = another_ref(goal_);
  add_to(roots_, goal, event_);
  while (!goal_.word().reached(event_)) visit(next_changed());
}

Frontier::Node& Frontier::next_changed() {
  static constinit thread_local Spinner spinner;
  std::unique_lock lock(mutex_);
  changed_.next()->splice_back(found_);  // in front of the first
  if (changed_.alone()) {
    has_changes_.store(false, relaxed);
    lock.unlock();
    Trampoline::notify_postponed();
    const bool sleeps = !spinner.spin_until([this] { return has_changes_.load(relaxed); });
    const Instant start = sleeps ? now() : never;
    lock.lock();
    sleeper_.wait_until(lock, never, [this] { return !changed_.alone(); });
    if (sleeps) spinner.slept_since(start);
  }
  auto& first = static_cast<Changed&>(*changed_.next());
  first.unlink();
  return static_cast<Node&>(first);
}

void Frontier::visit(Node& node) {
  remove(node.inputs);
  FutureState& state = *node.state;
  if (state.word().reached(node.awaited) || !may_help(state)) return;
  if (state.help()) return node.notify();
  if (state.is_queued_behind(nullptr)) break_cycles_through_this_thread(goal_);
  visited_ = &node;
  state.list_inputs(*this);
}

void Frontier::add(Ref<FutureState> input, Event awaited) {
  if (!input->word().reached(awaited)) add_to(visited_->inputs, input, awaited);
}

void Frontier::add_shared(Ref<FutureState> input, Event /*awaited*/) {
  if (shared_.insert(input.get()).second) add_to(roots_, input, Event::finished);
}

void Frontier::add_to(Link& siblings, Ref<FutureState>& input, Event awaited) {
  auto* node = new Node(*this, input, awaited);
  siblings.push_back(static_cast<Sibling&>(*node));
  {
    const std::lock_guard lock(mutex_);
    found_.push_back(static_cast<Changed&>(*node));
  }
  node->state->attach(*node, Listener::Role::watcher);
}

// With all that lies behind them.
void Frontier::remove(Link& nodes) noexcept {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): it cannot follow the unlinking
  while (!nodes.alone()) {
    auto& node = static_cast<Node&>(static_cast<Sibling&>(*nodes.next()));
    node.Sibling::unlink();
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
