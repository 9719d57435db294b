#include "task/frontier.hpp"

#include "task/announcer.hpp"
#include "task/bell.hpp"

namespace crewpool::detail {

Frontier::~Frontier() {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): it cannot follow the unlinking
  while (!leaves_.alone()) retire(static_cast<Node&>(*leaves_.next()));
}

void Frontier::aim_at(Ref<FutureState> goal) { leaves_.push_back(*new Node(goal, nullptr)); }

bool Frontier::advance() {
  bool changed = false;
  for (Link* stuck = &leaves_; !done_();) {
    if (stuck->next() == &leaves_) return changed;
    auto& leaf = static_cast<Node&>(*stuck->next());
    if (leaf.state->settled()) {
      retire(leaf);
    } else if (!leaf.state->help() && !expand(leaf)) {
      stuck = &leaf;
      continue;
    }
    changed = true;
  }
  return true;
}

void Frontier::advance_or_sleep() {
  Announcer::tell_postponed();
  const std::uint32_t ticket = Bell::expect();
  for (Link* leaf = leaves_.next(); leaf != &leaves_; leaf = leaf->next()) {
    // Relaxed, as in FutureState::sleep_until(): advance() acquires the word next.
    static_cast<Node*>(leaf)->state->word_.fetch_or(FutureState::watched, relaxed);
  }
  if (!advance()) Bell::sleep(ticket);
}

Ref<FutureState> Frontier::only_step() const noexcept {
  if (leaves_.alone() || leaves_.next() != leaves_.previous()) return {};
  return another_ref(*static_cast<Node*>(leaves_.next())->state);
}

// Its inputs take its place. False if it has none.
bool Frontier::expand(Node& leaf) {
  leaf.state->list_inputs(*this, FutureState::Purpose::block);
  if (inputs_.empty()) return false;
  Link& behind = *leaf.next();
  for (Ref<FutureState>& input : inputs_) {
    behind.push_back(*new Node(input, &leaf));
    if (leaf.children++ == 0) leaf.unlink();
  }
  inputs_.clear();
  return true;
}

// Its parent takes its place, if it was the last child.
void Frontier::retire(Node& leaf) noexcept {
  if (leaf.parent != nullptr && --leaf.parent->children == 0) leaf.push_back(*leaf.parent);
  leaf.unlink();
  delete &leaf;
}

}  // namespace crewpool::detail
