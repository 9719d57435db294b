#include "pool/fork_join/deque_set.hpp"

#include <cstdint>
#include <mutex>
#include <utility>

#include "platform/os.hpp"

namespace crewpool::detail {
namespace {

constinit Atomic<std::uint64_t> deque_sets_made{0};  // relaxed: only uniqueness matters

}  // namespace

DequeSet::DequeSet() noexcept
    : serial_(deque_sets_made.fetch_add(1, relaxed) + 1), can_take_over_(os::fence_all_threads()) {}

DequeSet::~DequeSet() {
  for (const Node* node = first_.load(relaxed); node != nullptr;) {
    delete std::exchange(node, node->next);
  }
}

DequeSet::Node& DequeSet::lend() {
  // The one that this thread had last is in its cache, and seldom wanted by another.
  static constinit thread_local std::pair<std::uint64_t, Node*> last{0, nullptr};
  const auto borrow = [](Node& node) {
    return !node.lent.load(relaxed) && !node.lent.exchange(true, acquire);  // pairs with ~Loan()
  };
  Node* node = last.first == serial_ ? last.second : nullptr;
  if (node != nullptr && borrow(*node)) return *node;

  node = first();
  while (node != nullptr && !borrow(*node)) node = node->next;
  if (node == nullptr) {
    node = new Node;
    const std::lock_guard lock(mutex_);
    node->next = first_.load(relaxed);
    first_.store(node, release);  // pairs with first()
  }
  last = {serial_, node};
  return *node;
}

DequeSet::Loan::~Loan() {
  node_.deque.open();
  node_.lent.store(false, release);  // pairs with lend()
}

bool DequeSet::has_offer() const noexcept {
  const Node* node = first();
  while (node != nullptr && !node->deque.has_offer()) node = node->next;
  return node != nullptr;
}

bool DequeSet::has_forks_besides(const Deque& deque) const noexcept {
  for (const Node* node = first(); node != nullptr; node = node->next) {
    const Deque& other = node->deque;
    if (&other != &deque && (other.has_offer() || other.hides_forks())) return true;
  }
  return false;
}

std::optional<Seat> DequeSet::steal(std::size_t width, const Fork* within) noexcept {
  for (Node* node = first(); node != nullptr; node = node->next) {
    if (!node->deque.has_offer()) continue;
    if (auto seat = node->deque.steal(width, within)) return seat;
  }
  return std::nullopt;
}

bool DequeSet::ask() noexcept {
  bool asked = false;
  for (Node* node = first(); node != nullptr; node = node->next) {
    if (!node->deque.hides_forks()) continue;
    node->deque.ask();
    asked = true;
  }
  return asked;
}

void DequeSet::take_over() noexcept {
  const std::lock_guard lock(mutex_);
  bool begun = false;
  for (Node* node = first(); node != nullptr; node = node->next) {
    begun = node->deque.begin_takeover() || begun;
  }
  if (!begun) return;
  // A sandbox that was entered since may refuse. The owners have been asked, and hide no more.
  if (!os::fence_all_threads()) return can_take_over_.store(false, relaxed);
  for (Node* node = first(); node != nullptr; node = node->next) node->deque.end_takeover();
}

}  // namespace crewpool::detail
