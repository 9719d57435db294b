#include "future/pending_set.hpp"

#include <algorithm>
#include <mutex>
#include <new>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "future/graph_search.hpp"
#include "future/trampoline.hpp"
#include "platform/spin.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {
namespace {

// Adds what `state` is waiting for to the search. True if it is getting on without any of that.
bool advances_by_itself(FutureState& state, GraphSearch& search) {
  const bool was_ready = state.word().ready();
  if (!search.expand(state)) return state.is_advancing();
  // A job that has started meanwhile no longer waits for the holder of its place, which it may be.
  return was_ready && !state.word().ready();
}

}  // namespace

struct Pending::Entry : Link, Recycled {
  Entry(PendingSet::Shard& in, FutureState& member) noexcept
      : shard(in), state(another_ref(member)) {}

  std::shared_ptr<PendingSet> set;
  PendingSet::Shard& shard;
  const Ref<FutureState> state;
};

Pending::Pending(PendingSet* set, FutureState& state) noexcept {
  if (set == nullptr) return;
  try {
    entry_.reset(new Entry(set->shards_[shard_of_this_thread()], state));
  } catch (const std::bad_alloc&) {
    return;  // if that lets its pool end first, it fails visibly
  }
  if (!set->ever_used_.load(relaxed)) set->ever_used_.store(true, relaxed);
  const std::lock_guard lock(entry_->shard.mutex);
  entry_->shard.entries.push_back(*entry_);
}

Pending::Pending(const std::shared_ptr<PendingSet>& set, FutureState& state) noexcept
    : Pending(set.get(), state) {
  if (entry_) entry_->set = set;
}

const std::shared_ptr<PendingSet>* Pending::shared_set() const noexcept {
  return entry_ && entry_->set ? &entry_->set : nullptr;
}

void Pending::Remove::operator()(Entry* entry) const noexcept {
  {
    const std::lock_guard lock(entry->shard.mutex);
    entry->unlink();
  }
  delete entry;
}

PendingSet::Closer::Closer(PendingSet& set) noexcept : set_(set), tasks_(this_thread.task) {
  if (tasks_ == nullptr) return;
  const std::lock_guard lock(set_.mutex_);
  set_.closers_.push_back(*this);
}

PendingSet::Closer::~Closer() {
  if (tasks_ == nullptr) return;
  const std::lock_guard lock(set_.mutex_);
  unlink();
}

Instant PendingSet::Closer::help() noexcept {
  Trampoline::notify_postponed();
  return this_thread.pool != nullptr ? set_.look(Look::help).ask_again : never;
}

bool PendingSet::is_blocked(const FutureState& state) noexcept {
  const std::lock_guard lock(mutex_);
  for (Link* link = closers_.next(); link != &closers_; link = link->next()) {
    if (static_cast<Closer*>(link)->tasks_->is_within(state)) return true;
  }
  return false;
}

bool PendingSet::empty() noexcept {
  return !ever_used_.load(relaxed) || std::ranges::all_of(shards_, [](Shard& shard) {
    const std::lock_guard lock(shard.mutex);
    return shard.entries.alone();
  });
}

std::vector<Ref<FutureState>> PendingSet::members() {
  std::vector<Ref<FutureState>> all;
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    for (Link* link = shard.entries.next(); link != &shard.entries; link = link->next()) {
      all.push_back(another_ref(*static_cast<Pending::Entry*>(link)->state));
    }
  }
  return all;
}

// A future that has reached its awaited event counts as advancing: its dependent is about to hear.
PendingSet::Outlook PendingSet::search_graph(Look how) {
  GraphSearch search;
  // It holds references, so that no address is used again.
  std::unordered_map<const FutureState*, Ref<FutureState>> seen;
  for (Ref<FutureState>& member : members() | std::views::reverse) {
    const Event awaited = member->settled() ? Event::finished : Event::settled;
    search.add(std::move(member), awaited);
  }
  bool advancing = false;
  while (!advancing || how == Look::help) {
    const auto [state, awaited] = search.next();
    if (!state) break;
    if (!seen.try_emplace(state.get(), another_ref(*state)).second || is_blocked(*state)) continue;
    if (state->word().reached(awaited) || (how == Look::help && state->try_help()) ||
        advances_by_itself(*state, search)) {
      advancing = true;
    }
  }
  // So that looking takes a small part of a thread's time, however many futures there are. The time
  // that it took is no guide, since the thread may have been held up.
  constexpr std::chrono::microseconds rest_per_future{1};
  return {advancing, now() + look_interval + rest_per_future * std::ssize(seen)};
}

PendingSet::Outlook PendingSet::look(Look how) noexcept {
  if (this_thread.pool == nullptr) how = Look::only;
  if (empty()) return {false, now() + look_interval};
  try {
    return search_graph(how);
  } catch (const std::bad_alloc&) {
    return {true, now() + look_interval};  // unknown, for now
  }
}

bool PendingSet::wait_while_advancing(Instant deadline) noexcept {
  static constinit thread_local Spinner spinner;
  if (empty()) return true;
  Trampoline::notify_postponed();
  const Closer closer(*this);
  while (!spinner.spin_until([this] { return empty(); }, 8)) {
    const auto [advancing, ask_again] = look(Look::help);
    if (!advancing) break;
    if (now() >= deadline) return false;
    constexpr std::chrono::microseconds nap{100};
    const os::Word nobody_wakes{0};
    while (now() < std::min(ask_again, deadline) && !empty())
      os::wait(nobody_wakes, 0, now() + nap);
  }
  return true;
}

void PendingSet::cancel_all() noexcept try {
  for (const Ref<FutureState>& member : members()) member->cancel();
} catch (const std::bad_alloc&) {
  // They fail when they find their executor gone.
}

}  // namespace crewpool::detail
