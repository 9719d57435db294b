#pragma once

// A WaitHelper for each member of a FutureSet. They last from one take to the next, so a worker
// that takes looks only at the members behind which something has changed, however many are
// pending.

#include <crewpool/platform/link.hpp>

#include <mutex>
#include <new>

#include "future/wait_helper.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// Every call needs the set's mutex held.
class MemberHelpers {
 public:
  struct Entry final : Link, Listener {
    Entry(MemberHelpers& set, FutureState& member) noexcept
        : owner(set), helper(member, Event::settled, this) {}

    void notify() noexcept override {
      const std::lock_guard lock(owner.mutex_);
      has_changed = true;
      if (is_in_use || is_removed || !alone()) return;
      owner.changed_.push_back(*this);
      owner.on_change_.notify();
    }

    MemberHelpers& owner;
    bool is_in_use = false;  // by a worker, without the lock
    bool has_changed = false;
    bool is_removed = false;
    WaitHelper helper;
  };

  // `on_change` is told, under the mutex, when has_changed() may have become true.
  MemberHelpers(Mutex& mutex, Listener& on_change) noexcept
      : mutex_(mutex), on_change_(on_change) {}

  // A change is acted on once, and a worker can run only its own pool's tasks. So the helpers serve
  // only the first pool that asks.
  bool serve_this_pool() noexcept {
    if (pool_ == nullptr) pool_ = this_thread.pool;
    return pool_ == this_thread.pool;
  }

  // Null if there is no memory.
  Entry* add(FutureState& member) noexcept {
    auto* entry = new (std::nothrow) Entry(*this, member);
    if (entry != nullptr) changed_.push_back(*entry);
    return entry;
  }

  // For a member that has settled. May release the lock meanwhile.
  static void remove(Entry* entry, std::unique_lock<Mutex>& lock) noexcept {
    entry->unlink();
    entry->is_removed = true;
    if (!entry->is_in_use) destroy(entry, lock);
  }

  bool has_changed() const noexcept { return !changed_.alone(); }

  // Runs at most one task for a member that has changed. Releases the lock meanwhile.
  void help_once(std::unique_lock<Mutex>& lock) noexcept {
    auto* entry = static_cast<Entry*>(changed_.previous());
    entry->unlink();
    entry->is_in_use = true;
    entry->has_changed = false;
    bool ran = false;
    try {
      const Unlocked unlocked(lock);
      ran = entry->helper.help_once();
    } catch (const std::bad_alloc&) {
      // The member is left to the pool's other workers.
    }
    entry->is_in_use = false;
    if (entry->is_removed) return destroy(entry, lock);
    if (!ran && !entry->has_changed) return;
    changed_.push_back(*entry);
    on_change_.notify();
  }

 private:
  // Without the lock, since it may hold the last reference to a result.
  static void destroy(Entry* entry, std::unique_lock<Mutex>& lock) noexcept {
    const Unlocked unlocked(lock);
    delete entry;
  }

  Mutex& mutex_;
  Listener& on_change_;
  const void* pool_ = nullptr;
  Link changed_;
};

}  // namespace crewpool::detail
