#pragma once

#include <crewpool/future/detail/locked_word.hpp>
#include <crewpool/future/detail/state_word.hpp>

#include <bit>
#include <cstdint>
#include <utility>

namespace crewpool::detail {

// Hears of a change to a future, on the thread that makes it.
class Listener {
 public:
  enum class Role : std::uint8_t {
    // These are taken off the list, and then notified once.
    until_settled,
    until_finished,
    until_settled_or_forwarded,
    // Notified of every change, under the list's lock.
    watcher,
    // Never notified. It stands for a wait that the future's body is blocked in.
    blocked_wait
  };

  virtual void notify() noexcept = 0;
  // True if notify() would now do no more than queue a task.
  virtual bool only_queues() const noexcept { return false; }

 protected:
  Listener() = default;
  ~Listener() = default;

 private:
  friend class ListenerList;
  friend class Trampoline;

  Listener* next_ = nullptr;
  Listener* previous_ = nullptr;
  Role role_ = Role::until_settled;
  bool listed_ = false;
};

// A future's listeners, for as long as it holds their lock: blocked waits, then the rest, newest
// first.
class ListenerList {
 public:
  explicit ListenerList(LockedWord& head) noexcept
      : head_(head), first_(std::bit_cast<Listener*>(head.lock())) {}
  ~ListenerList() { head_.unlock(std::bit_cast<std::uintptr_t>(first_)); }
  ListenerList(const ListenerList&) = delete;
  ListenerList& operator=(const ListenerList&) = delete;

  void add(Listener& listener, Listener::Role role) noexcept {
    listener.role_ = role;
    listener.listed_ = true;
    listener.previous_ = nullptr;
    Listener** link = &first_;
    for (; role != Listener::Role::blocked_wait && is_blocked_wait(*link); link = &(*link)->next_) {
      listener.previous_ = *link;
    }
    listener.next_ = std::exchange(*link, &listener);
    if (listener.next_ != nullptr) listener.next_->previous_ = &listener;
  }

  // False if it had been taken off.
  bool remove(Listener& listener) noexcept {
    if (!std::exchange(listener.listed_, false)) return false;
    (listener.previous_ != nullptr ? listener.previous_->next_ : first_) = listener.next_;
    if (listener.next_ != nullptr) listener.next_->previous_ = listener.previous_;
    return true;
  }

  Listener* find(Listener::Role role) const noexcept {
    Listener* listener = first_;
    while (listener != nullptr && listener->role_ != role) listener = listener->next_;
    return listener;
  }

  template <class Counts>
  Listener* find_blocked_wait(Counts counts) const noexcept {
    for (Listener* wait = first_; is_blocked_wait(wait); wait = wait->next_) {
      if (counts(*wait)) return wait;
    }
    return nullptr;
  }

  void notify_watchers() const noexcept {
    for (Listener* listener = first_; listener != nullptr; listener = listener->next_) {
      if (listener->role_ == Listener::Role::watcher) listener->notify();
    }
  }

  // Takes off those whose event has come. Returns the oldest, linked to the others.
  Listener* take_due(StateWord settled) noexcept {
    Listener* due = nullptr;
    for (Listener* next = first_; next != nullptr;) {
      Listener& listener = *std::exchange(next, next->next_);
      if (listener.role_ >= Listener::Role::watcher) continue;
      if (listener.role_ == Listener::Role::until_finished && !settled.finished()) continue;
      remove(listener);
      listener.next_ = std::exchange(due, &listener);
    }
    return due;
  }

 private:
  static bool is_blocked_wait(const Listener* listener) noexcept {
    return listener != nullptr && listener->role_ == Listener::Role::blocked_wait;
  }

  LockedWord& head_;
  Listener* first_;
};

}  // namespace crewpool::detail
