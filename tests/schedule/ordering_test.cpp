// The timer store, and the delay queue that is built on it.

#include <algorithm>
#include <list>
#include <optional>
#include <set>
#include <tuple>

#include "schedule/fixture.hpp"
#include "schedule/timer_store.hpp"
#include "stress/random.hpp"

namespace crewpool::test {
namespace {

using detail::Ticks;
using detail::TimerNode;

// Does the same to a store and to a sorted set, and expects the same of both.
class StoreAndModel {
 public:
  explicit StoreAndModel(std::uint64_t seed) : random_(seed) {
    time_ = random_.pick<Ticks>({0s, -1s, Ticks(1LL << 58) - 1ms, -100 * 365 * 24h});
    if (random_.one_in(2)) added_ = std::uint64_t{UINT32_MAX} - 500;
  }

  void step() {
    const std::size_t choice = random_.below(100);
    if (choice < 85) {
      toggle(nodes_[random_.below(nodes_.size())]);
    } else if (choice < 95) {
      expire(time_ += span());
    } else if (choice < 97) {
      store_.order_some(time_ + span());  // perhaps only a part
    } else if (choice < 99) {
      time_ -= span();  // as a wall clock may
    } else {
      extract_some();
    }
    ASSERT_EQ(store_.size(), model_.size());
    const Ticks earliest = model_.empty() ? Ticks::max() : std::get<Ticks>(*model_.begin());
    ASSERT_LE(store_.next_due(), earliest);
  }

  void finish() {
    std::size_t visited = 0;
    store_.for_each([&](TimerNode&) { ++visited; });
    EXPECT_EQ(visited, model_.size());
    expire(Ticks::max());
    EXPECT_EQ(store_.size(), 0U);
  }

 private:
  struct Node : TimerNode {
    std::uint64_t number = 0;  // its sequence, unwrapped
  };
  static auto key(Node& node) { return std::tuple(node.due, node.number, &node); }

  // Of any order of magnitude, up to days.
  Ticks span() { return Ticks(static_cast<Ticks::rep>(random_.below(1ULL << random_.below(50)))); }

  void toggle(Node& node) {
    if (model_.erase(key(node)) > 0) return store_.remove(node);
    node.due = random_.pick({time_ + span(), time_ + span(), time_ + 1s, time_ - span()});
    if (random_.one_in(50)) node.due = random_.pick({Ticks::min(), Ticks::max(), time_ / 2});
    node.sequence = static_cast<std::uint32_t>(node.number = ++added_);
    store_.insert(node);
    model_.insert(key(node));
  }

  void expire(Ticks limit) {
    for (;;) {
      while (!store_.order_some(limit)) continue;
      const bool due = !model_.empty() && std::get<Ticks>(*model_.begin()) <= limit;
      Node* expected = due ? std::get<Node*>(*model_.begin()) : nullptr;
      ASSERT_EQ(store_.first(limit), expected);
      if (expected == nullptr) break;
      toggle(*expected);
    }
    // Or the owner would never sleep.
    ASSERT_TRUE(store_.next_due() > limit || limit == Ticks::max());
  }

  void extract_some() {
    detail::Link out;
    store_.extract(out, [&](TimerNode&) { return random_.one_in(20); });
    for (; !out.alone(); out.next()->unlink()) {
      ASSERT_EQ(model_.erase(key(static_cast<Node&>(TimerNode::of(out.next())))), 1U);
    }
  }

  stress::Random random_;
  Ticks time_{};
  std::uint64_t added_ = 0;
  std::vector<Node> nodes_ = std::vector<Node>(1500);
  std::set<std::tuple<Ticks, std::uint64_t, Node*>> model_;
  detail::TimerStore store_;
};

TEST(TimerStore, AgreesWithASortedSet) {
  for (std::uint64_t seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    StoreAndModel both(seed);
    for (int i = 0; i < 4000 && !HasFailure(); ++i) both.step();
    both.finish();
  }
}

class Delays : public InVirtualTime {
 protected:
  std::function<void()> taker() {
    return [this] { log.add(queue.take().value_or("closed")); };
  }

  DelayQueue<std::string> queue{&clock};
};

TEST_F(Delays, YieldOnlyWhatIsDueByTimeAndThenInOrderOfArrival) {
  queue.push("never", std::chrono::hours::max());
  for (const char* name : {"c", "d", "e"}) queue.push(name, 2s);
  queue.push_at("b", start + 1s);
  queue.push("a", std::chrono::hours::min());
  EXPECT_EQ(queue.drain(), Strings{"a"});
  clock.advance(1s - 1ns);
  EXPECT_EQ(queue.poll(), std::nullopt);
  EXPECT_EQ(queue.poll(1ms), std::nullopt);
  clock.advance(1h);
  EXPECT_EQ(queue.take(), "b");
  EXPECT_EQ(queue.drain(2), (Strings{"c", "d"}));
  EXPECT_EQ(queue.drain(), Strings{"e"});
}

TEST_F(Delays, ShowWhatIsNotDueToSizePeekSnapshotRemoveAndClear) {
  EXPECT_FALSE(queue.peek() || queue.next_due());
  const auto late = queue.push("late", 1h);
  EXPECT_EQ(queue.peek(), "late");
  const auto soon = queue.push("soon", 1s);
  EXPECT_EQ(queue.next_due(), start + 1s);
  Strings all = queue.snapshot();
  std::ranges::sort(all);
  EXPECT_EQ(all, (Strings{"late", "soon"}));
  EXPECT_EQ(DelayQueue<std::string>().remove(soon), std::nullopt);
  EXPECT_EQ(queue.remove(soon), "soon");
  EXPECT_EQ(queue.size(), 1U);
  queue.clear();
  EXPECT_TRUE(queue.empty());
  EXPECT_FALSE(queue.remove(soon) || queue.remove(late) || queue.remove({}));
}

TEST_F(Delays, ReachEveryWaitingConsumerInTurn) {
  std::list<Background> consumers;
  for (int i = 0; i < 3; ++i) consumers.emplace_back(taker());
  for (const auto delay : {1s, 2s, 2s}) queue.push("item", delay);
  clock.advance(1s);
  EXPECT_EQ(log.await(1).size(), 1U);
  clock.advance(1s);
  EXPECT_EQ(log.await(3).size(), 3U);
  queue.close();
}

TEST_F(Delays, EndEveryWaitOnCloseAndKeepTheirItems) {
  queue.push("kept", 1s);
  const Background leader(taker());
  const Background follower(taker());
  queue.close();
  EXPECT_EQ(log.await(2), (Strings{"closed", "closed"}));
  EXPECT_TRUE(queue.closed());
  EXPECT_TRUE(throws<Rejected>([&] { queue.push("more", 0s); }, "closed"));
  clock.advance(1s);
  EXPECT_EQ(queue.take(), "kept");
}

TEST_F(Delays, AreTimedByAnotherConsumerWhenTheFirstGivesUp) {
  queue.push("item", 1s);
  Background impatient([&] { log.add(queue.poll(20ms).value_or("gave up")); });
  const Background patient(taker());
  impatient.join();
  clock.advance(1s);
  EXPECT_EQ(log.await(2), (Strings{"gave up", "item"}));
  queue.close();
}

TEST(DelayQueue, WakesAConsumerForANewEarliestItemButNotEarly) {
  DelayQueue<SteadyTime> queue;
  queue.push({}, 1h);
  const Background consumer([&] {
    const SteadyTime due = queue.poll(patience).value_or(SteadyTime::max());
    EXPECT_GE(std::chrono::steady_clock::now(), due);
  });
  const SteadyTime due = std::chrono::steady_clock::now() + 2ms;
  queue.push_at(due, due);
}

TEST(DelayQueue, DestroysAnItemOutsideItsLockEvenIfAConsumerWaitsForIt) {
  Log log;
  DelayQueue<std::shared_ptr<void>> queue;
  const auto item = [&] { return on_destruction([&] { log.add(std::to_string(queue.size())); }); };
  const auto head = queue.push(item(), 1h);
  queue.push(item(), 2h);
  const Background consumer([&] { queue.take(); });
  queue.remove(head);
  queue.clear();
  queue.close();
  EXPECT_TRUE(throws<Rejected>([&] { queue.push(item(), 0s); }));
  EXPECT_EQ(log.text(), "1 0 0");
}

TEST(DelayQueue, TakesValuesThatCanOnlyBeMoved) {
  DelayQueue<std::unique_ptr<int>> queue;
  queue.push(std::make_unique<int>(7), 0s);
  EXPECT_EQ(*queue.drain().at(0), 7);
}

TEST(DelayQueue, GivesEachItemToOneOfManyThreads) {
  constexpr std::size_t items = 2000;
  Log taken;
  DelayQueue<std::string> queue;
  std::vector<std::jthread> consumers(3);
  for (std::jthread& consumer : consumers) {
    consumer = std::jthread([&] {
      while (auto item = queue.take()) taken.add(*item);
    });
  }
  for (std::size_t i = 0; i < items; ++i) {
    const auto ticket = queue.push(std::to_string(i), std::chrono::microseconds(i * 37 % 500));
    EXPECT_NE(queue.peek(), "");  // never one that a consumer has moved from
    if (auto item = i % 5 == 0 ? queue.remove(ticket) : std::nullopt) taken.add(*item);
  }
  const Strings all = taken.await(items);
  queue.close();
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), items);
}

}  // namespace
}  // namespace crewpool::test
