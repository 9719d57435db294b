#include "future/group.hpp"

#include <crewpool/future/detail/holding.hpp>
#include <crewpool/future/detail/input.hpp>
#include <crewpool/future/detail/wait.hpp>

#include <array>
#include <bit>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "future/coroutine_start.hpp"
#include "future/trampoline.hpp"
#include "task/this_thread.hpp"
#include "task/thresholds.hpp"

namespace crewpool::detail {

struct Group::Block : Link {
  struct Member final : Listener {
    // Called when it has settled, and again when it has finished, if that is later.
    void notify() noexcept override {
      if (!std::exchange(has_settled, true)) {
        block->group.count_result(*future.peek());
        if (future.peek()->try_listen(*this, Role::until_finished)) return;
      }
      future.take();
      // Pairs with the other members, and with close_open_block().
      if (block->unfinished.fetch_sub(1, acq_rel) == 1) block->group.remove(*block);
    }

    bool has_settled = false;
    Block* block = nullptr;
    Input future;
  };

  explicit Block(Group& owner) noexcept : group(owner) {}

  Member& add(Ref<FutureState>& future, bool may_have_inputs) noexcept {
    const Slots its = Slots{1} << used;
    untried |= its;
    uncancelled |= its;
    if (may_have_inputs) with_inputs |= its;
    Member& member = members[used++];
    member.block = this;
    member.future.initialize(std::move(future));
    return member;
  }

  Group& group;
  Atomic<std::size_t> unfinished{members_in_block};
  std::array<Member, members_in_block> members;

  // Guarded by the group's lock.
  std::uint32_t used = 0;
  Slots untried = 0;
  Slots uncancelled = 0;
  Slots with_inputs = 0;
};

// A future whose inputs are the members: a join, or the next news for a waiting thread.
class Group::Waiter final : public Holding<void>, public Link, private Listener {
 public:
  Waiter(Group& group, bool is_join)
      : Holding(Stage::running), group_(another_ref(group)), is_join_(is_join) {}

 private:
  void list_inputs(Inputs& inputs) override { group_->list(inputs, /*all=*/is_join_); }

  // Groups may nest a million deep, so this goes through the trampoline.
  void on_stop(StateWord /*before*/) noexcept override {
    if (!is_join_) return;
    retain();
    Trampoline::notify(*this);
  }

  void notify() noexcept override {
    group_->cancel_joined(*this);
    unref();
  }

  const Ref<Group> group_;
  const bool is_join_;
};

void Group::unref() noexcept {
  if (references_.fetch_sub(1, acq_rel) == 1) delete this;  // pairs with the other owners
}

// ---- Members ----

void Group::add(Ref<FutureState>& future, bool may_have_inputs) {
  Lock lock(mutex_);
  if (open_ == nullptr) {
    open_ = new Block(*this);
    if (outstanding_++ == 0) retain();
  }
  if (untried_.previous() != open_) {
    open_->unlink();
    untried_.push_back(*open_);
  }
  FutureState& state = *future;
  Block::Member& member = open_->add(future, may_have_inputs);
  any_has_inputs_ = any_has_inputs_ || may_have_inputs;
  if (open_->used == members_in_block) {
    open_ = nullptr;
  } else if (outstanding_ == 1 && is_awaited()) {
    close_open_block();
  }
  if (worker_waits_) spread_news();  // it may be the only one to run this
  for (Link* link = joins_.next(); link != &joins_; link = link->next()) {
    static_cast<Waiter*>(link)->notify_watchers();
  }
  const bool too_late = cancelling();
  lock.unlock();
  if (too_late) state.cancel();
  if (!state.try_listen(member, Listener::Role::until_settled)) member.notify();
}

void Group::count_result(FutureState& member) noexcept {
  if (member.outcome() == Outcome::value) return member.drop_value();  // within the group's scope
  Result result = member.take_result();
  const bool failed = result.outcome() == Outcome::failed;
  {
    const Lock lock(mutex_);
    if (result_.outcome() != Outcome::failed) std::swap(result_, result);
  }
  if (failed) cancel_all();
}

// Takes the newest remaining member out of the `which` slots. A block with none left moves to `to`.
Ref<FutureState> Group::next_member(Link& from, Slots Block::* which, Link& to) noexcept {
  while (!from.alone()) {
    auto& block = static_cast<Block&>(*from.previous());
    for (Slots& slots = block.*which; slots != 0;) {
      const auto newest = static_cast<unsigned>(std::bit_width(slots) - 1);
      slots -= Slots{1} << newest;
      if (Ref<FutureState> future = block.members[newest].future.get()) return future;
    }
    block.unlink();
    to.push_back(block);
  }
  return {};
}

void Group::cancel_all() noexcept {
  Lock lock(mutex_);
  cancelling_.store(true, relaxed);
  while (!untried_.alone() || !tried_.alone()) {
    Link& blocks = untried_.alone() ? tried_ : untried_;
    if (Ref<FutureState> member = next_member(blocks, &Block::uncancelled, cancelled_)) {
      const Unlocked unlocked(lock);
      std::exchange(member, {})->cancel();
    }
  }
}

void Group::list(FutureState::Inputs& inputs, bool all) {
  std::vector<Ref<FutureState>> futures;
  Lock lock(mutex_);
  if (!all && !any_has_inputs_) return;
  for (const Link* list : {&tried_, &cancelled_, &untried_}) {
    for (Link* link = list->next(); link != list; link = link->next()) {
      auto& block = static_cast<Block&>(*link);
      for (std::uint32_t slot = 0; slot < block.used; ++slot) {
        if (!all && (block.with_inputs >> slot & 1U) == 0) continue;
        futures.emplace_back() = block.members[slot].future.get();
      }
    }
  }
  lock.unlock();
  for (Ref<FutureState>& future : futures) {
    if (future) inputs.add(std::move(future), Event::finished);
  }
}

// ---- Emptying ----

// True if the block's members had all finished. It is then gone, but still counts as outstanding.
bool Group::close_open_block() noexcept {
  Block* block = std::exchange(open_, nullptr);
  const std::size_t empty_slots = members_in_block - block->used;
  // Pairs with the members that have left.
  if (block->unfinished.fetch_sub(empty_slots, acquire) != empty_slots) return false;
  block->unlink();
  delete block;
  return true;
}

void Group::remove(Block& finished) noexcept {
  const std::unique_ptr<Block> gone(&finished);
  Lock lock(mutex_);
  finished.unlink();
  end_one(lock);
}

void Group::end_one(Lock& lock) noexcept {
  --outstanding_;
  if (outstanding_ == 1 && open_ != nullptr && is_awaited() && close_open_block()) --outstanding_;
  if (outstanding_ > 0) return lock.unlock();
  any_has_inputs_ = false;
  spread_news();
  finish_joins(lock);
  unref();
}

// ---- Waiting ----

bool Group::is_known_empty() noexcept {
  const Lock lock(mutex_);
  return outstanding_ == 0;
}

void Group::begin_wait(Lock& lock) noexcept {
  if (open_ == nullptr || !close_open_block()) return;
  end_one(lock);
  lock.lock();
}

void Group::wait_until_empty() noexcept {
  confirm_start();
  const bool helps = this_thread.pool != nullptr;
  Lock lock(mutex_);
  ++threads_waiting_;
  begin_wait(lock);
  while (outstanding_ > 0) {
    // Newest first, while the pool's other workers take the oldest.
    Ref<FutureState> member =
        helps ? next_member(untried_, &Block::untried, tried_) : Ref<FutureState>();
    if (member) {
      const Unlocked unlocked(lock);
      std::exchange(member, {})->try_help();
    } else {
      worker_waits_ = worker_waits_ || helps;
      await_news(lock);
    }
  }
  --threads_waiting_;
}

void Group::await_news(Lock& lock) noexcept try {
  Ref<Waiter> news(new Waiter(*this, /*is_join=*/false));
  news_.push_back(*news);
  const Unlocked unlocked(lock);
  wait(*std::exchange(news, {}));
} catch (const std::exception&) {
  const Unlocked unlocked(lock);  // with no memory it can only poll
  Trampoline::notify_postponed();
  std::this_thread::sleep_for(std::chrono::microseconds(100));
}

// These futures have no listener, so no user code runs.
void Group::spread_news() noexcept {
  worker_waits_ = false;
  while (!news_.alone()) {
    auto& news = static_cast<Waiter&>(*news_.next());
    news.unlink();
    news.finish(Outcome::value);
  }
}

Result Group::take_result() noexcept {
  const Lock lock(mutex_);
  return take_result_locked();
}

Result Group::take_result_locked() noexcept {
  Result result = std::exchange(result_, Outcome::value);
  const bool was_cancelled = cancelling();
  cancelling_.store(false, relaxed);
  return was_cancelled && result.outcome() == Outcome::value ? Outcome::cancelled
                                                             : std::move(result);
}

Ref<FutureState> Group::join() {
  Ref<Waiter> join(new Waiter(*this, /*is_join=*/true));
  Lock lock(mutex_);
  joins_.push_back(*join);
  begin_wait(lock);
  if (outstanding_ == 0) finish_joins(lock);
  return join;
}

// The join counts as outstanding meanwhile, so that the group is not used again too early.
void Group::cancel_joined(Waiter& join) noexcept {
  Lock lock(mutex_);
  if (join.alone() || outstanding_ == 0) return;
  ++outstanding_;
  lock.unlock();
  cancel_all();
  lock.lock();
  end_one(lock);
}

void Group::finish_joins(Lock& lock) noexcept {
  Link joins;
  joins.splice_back(joins_);
  Result result = joins.alone() ? Result() : take_result_locked();
  const Outcome for_the_others =
      result.outcome() == Outcome::value ? Outcome::value : Outcome::cancelled;
  lock.unlock();
  while (!joins.alone()) {
    auto& join = static_cast<Waiter&>(*joins.next());
    lock.lock();
    join.unlink();
    lock.unlock();
    join.finish(std::exchange(result, for_the_others));
  }
}

}  // namespace crewpool::detail
