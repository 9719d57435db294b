#include <crewpool/adapt/event_loop.hpp>
#include <crewpool/future/detail/callback.hpp>
#include <crewpool/future/detail/wait.hpp>
#include <crewpool/platform/override.hpp>
#include <crewpool/task/errors.hpp>

#include <new>
#include <string>

#include "future/pending_set.hpp"
#include "platform/shared.hpp"
#include "task/this_thread.hpp"

namespace crewpool::detail {
namespace {

// Returns whether this call settled it. It is in `set` until the bodies behind it have returned.
bool cancel_into(const std::shared_ptr<PendingSet>& set, FutureState& state) noexcept {
  const bool settled_it = state.cancel();
  try {
    call_when_readable(state, [until_then = Pending(set, state)] {});
  } catch (const std::bad_alloc&) {
    cancel_and_wait(state);
  }
  return settled_it;
}

// To the calling task's pool, or else to stderr.
void report_losses(std::size_t count) noexcept {
  try {
    throw Rejected("crewpool: an Asio context was destroyed with " + std::to_string(count) +
                   " unfinished tasks or waits for futures, which are cancelled");
  } catch (...) {
    Result::of(caught()).report_now();
  }
}

}  // namespace

EventLoop::EventLoop() : pending_(make_shared_object<PendingSet>()) {}

bool EventLoop::enter() noexcept {
  const std::lock_guard lock(mutex_);
  if (open_) ++users_;
  return open_;
}

void EventLoop::leave() noexcept {
  const std::lock_guard lock(mutex_);
  if (--users_ == 0 && !open_) unused_.notify_all();
}

void EventLoop::add(Member& member) noexcept {
  const std::lock_guard lock(mutex_);
  members_.push_back(member);
}

void EventLoop::remove(Member& member) noexcept {
  const std::lock_guard lock(mutex_);
  member.unlink();
}

void EventLoop::note_loss() noexcept {
  const std::lock_guard lock(mutex_);
  ++losses_;
}

void EventLoop::cancel_awaited(FutureState& awaited) noexcept {
  if (cancel_into(pending_, awaited)) note_loss();
}

void EventLoop::close() noexcept {
  Link left;
  {
    std::unique_lock lock(mutex_);
    if (!std::exchange(open_, false)) return;
    unused_.wait(lock, [this] { return users_ == 0; });
    left.splice_back(members_);
  }
  {
    const Override waking(this_thread.woken, &pending_);
    for (Link* link = left.next(); link != &left; link = link->next()) {
      static_cast<Member*>(link)->abandon();
    }
  }
  pending_->wait_while_advancing();
  while (!left.alone()) {
    const std::unique_ptr<Member> member(static_cast<Member*>(left.next()));
    member->unlink();
  }
  std::unique_lock lock(mutex_);
  const std::size_t losses = losses_;
  lock.unlock();
  if (losses > 0) report_losses(losses);
}

void cancel_and_let_unwind(FutureState& state) noexcept try {
  const auto unwinding = make_shared_object<PendingSet>();
  cancel_into(unwinding, state);
  unwinding->wait_while_advancing();
} catch (const std::bad_alloc&) {
  cancel_and_wait(state);
}

}  // namespace crewpool::detail
