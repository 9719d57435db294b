#pragma once

// Another library's event loop, as seen from threads that may outlive it.
//
// A future can settle on any thread while its loop is being destroyed. Even the copy of an executor
// may touch its loop as it ends, so a weak pointer would not do. Instead this object owns all that
// refers to the loop, lends it out only while the loop is open, and ends the rest in close().

#include <crewpool/future/detail/state.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/platform/link.hpp>
#include <crewpool/platform/on_exit.hpp>

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>

namespace crewpool::detail {

class PendingSet;

// Thread-safe.
class CREWPOOL_API EventLoop {
 public:
  // Something that must end before the loop does.
  class CREWPOOL_API Member : public Link {
   public:
    virtual ~Member() = default;
    // The loop is closing. This member is destroyed once the work that this ends has unwound.
    virtual void abandon() noexcept {}
  };

  EventLoop();

  // Calls `use`, and holds up close() meanwhile. False, with nothing done, once that has begun.
  template <class Use>
  bool while_open(Use use) {
    if (!enter()) return false;
    const OnExit afterwards{[this] { leave(); }};
    use();
    return true;
  }
  // These two are for use within while_open(). The caller lends the loop its ownership.
  void add(Member& member) noexcept;
  void remove(Member& member) noexcept;

  // For the loop's destructor. Abandons the members, waits for the bodies and coroutines that may
  // still be using the loop, and reports what was lost. A second call does nothing.
  void close() noexcept;

  // Counts a task or a wait that the loop's end has cut short, and that has no future to say so.
  void note_loss() noexcept;
  // Cancels a future whose waiter is abandoned. close() then waits for the bodies behind it.
  void cancel_awaited(FutureState& awaited) noexcept;
  const std::shared_ptr<PendingSet>& pending() const noexcept { return pending_; }

 private:
  bool enter() noexcept;
  void leave() noexcept;

  const std::shared_ptr<PendingSet> pending_;  // what close() waits for
  std::mutex mutex_;                           // guards the rest
  std::condition_variable unused_;
  Link members_;
  std::size_t users_ = 0;
  std::size_t losses_ = 0;
  bool open_ = true;
};

// Owns a member until its loop closes. Move-only. With no loop, it owns the member for good.
template <class T>
class LoopOwned {
 public:
  // A loop that has closed abandons the member at once.
  LoopOwned(std::shared_ptr<EventLoop> loop, std::unique_ptr<T> member) noexcept
      : loop_(std::move(loop)) {
    const auto adopt = [&] {
      member_ = member.release();
      if (loop_) loop_->add(*member_);
    };
    if (!while_open(adopt)) member->abandon();
  }
  LoopOwned(LoopOwned&& other) noexcept
      : loop_(std::move(other.loop_)), member_(std::exchange(other.member_, nullptr)) {}
  ~LoopOwned() {
    if (member_ != nullptr) while_open([this] { detach(); });
  }

  // Calls `use(member)`, unless the loop has closed. Thread-safe.
  template <class Use>
  bool use(Use use) const {
    return member_ != nullptr && while_open([&] { use(*member_); });
  }

  // Null if the loop has closed. For a thread that is running the loop, which keeps it open.
  std::unique_ptr<T> take() noexcept {
    std::unique_ptr<T> member;
    if (member_ != nullptr) while_open([&] { member = detach(); });
    return member;
  }

 private:
  template <class Use>
  bool while_open(Use use) const {
    if (loop_) return loop_->while_open(std::move(use));
    use();
    return true;
  }

  std::unique_ptr<T> detach() noexcept {
    if (loop_) loop_->remove(*member_);
    return std::unique_ptr<T>(std::exchange(member_, nullptr));
  }

  std::shared_ptr<EventLoop> loop_;
  T* member_ = nullptr;
};

// Cancels a future, and waits while accepted work is taking the bodies behind it to their end. So
// it never waits for the calling thread's own loop.
CREWPOOL_API void cancel_and_let_unwind(FutureState& state) noexcept;

}  // namespace crewpool::detail
