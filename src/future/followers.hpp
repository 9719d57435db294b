#pragma once

// The helpers of a queue's members. They last from one take to the next, so a worker that takes
// looks only at the members behind which something has changed, however many are pending.

#include <crewpool/platform/link.hpp>

#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "future/wait_helper.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {

// Every call needs the queue's mutex held.
class Followers {
  struct Follower;

 public:
  // Kept with a member.
  class Handle {
    friend class Followers;
    Follower* follower_ = nullptr;
  };

  // `on_change` is told, under the mutex, when has_changed() may have become true.
  Followers(Mutex& mutex, Listener& on_change) noexcept : mutex_(mutex), on_change_(on_change) {}

  // A change is acted on once, and a worker can run only its own pool's tasks. So they serve the
  // first pool that asks.
  bool serve_this_pool() noexcept {
    if (pool_ == nullptr) pool_ = this_thread.pool;
    return pool_ == this_thread.pool;
  }

  // False if there is no memory.
  bool add(Handle& handle, FutureState& member) noexcept try {
    handle.follower_ = new Follower(*this, member);
    changed_.push_back(*handle.follower_);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  // For a member that has settled. May release the lock meanwhile.
  static void remove(Handle& handle, std::unique_lock<Mutex>& lock) noexcept {
    Follower* follower = std::exchange(handle.follower_, nullptr);
    if (follower == nullptr) return;
    follower->unlink();
    follower->is_removed = true;
    if (!follower->is_in_use) destroy(follower, lock);
  }

  bool has_changed() const noexcept { return !changed_.alone(); }

  // Runs at most one task for a member that has changed. Releases the lock meanwhile.
  void help_once(std::unique_lock<Mutex>& lock) noexcept {
    auto* follower = static_cast<Follower*>(changed_.previous());
    follower->unlink();
    follower->is_in_use = true;
    follower->has_changed = false;
    bool ran = false;
    try {
      const Unlocked unlocked(lock);
      ran = follower->helper.help_once();
    } catch (const std::bad_alloc&) {
      // The member is left to the pool's other workers.
    }
    follower->is_in_use = false;
    if (follower->is_removed) return destroy(follower, lock);
    if (!ran && !follower->has_changed) return;
    changed_.push_back(*follower);
    on_change_.notify();
  }

 private:
  struct Follower final : Link, Listener {
    Follower(Followers& set, FutureState& member) noexcept
        : owner(set), helper(member, Event::settled, this) {}

    void notify() noexcept override {
      const std::lock_guard lock(owner.mutex_);
      has_changed = true;
      if (is_in_use || is_removed || !alone()) return;
      owner.changed_.push_back(*this);
      owner.on_change_.notify();
    }

    Followers& owner;
    bool is_in_use = false;  // by a worker, without the lock
    bool has_changed = false;
    bool is_removed = false;
    WaitHelper helper;
  };

  // It may hold the last reference to a result.
  static void destroy(Follower* follower, std::unique_lock<Mutex>& lock) noexcept {
    const Unlocked unlocked(lock);
    delete follower;
  }

  Mutex& mutex_;
  Listener& on_change_;
  const void* pool_ = nullptr;
  Link changed_;
};

}  // namespace crewpool::detail
