#include "flow/waiter_queue.hpp"

#include <crewpool/task/errors.hpp>

#include "future/trampoline.hpp"
#include "task/make_error.hpp"

namespace crewpool::detail {
namespace {

Waiter* pop(Link& list) noexcept {
  if (list.alone()) return nullptr;
  auto* waiter = static_cast<Waiter*>(list.next());
  waiter->unlink();
  return waiter;
}

}  // namespace

bool Waiter::withdraw() noexcept {
  if (!queue_) return false;
  const WaiterQueue::Lock lock(queue_->mutex_);
  if (!is_in_line_) return false;
  queue_->remove(*this);
  ++queue_->cancelled_;
  return true;
}

void WaiterQueue::Wakeups::deliver() noexcept {
  while (Waiter* waiter = pop(granted_)) Trampoline::notify(*waiter);
  while (const Ref<Waiter> waiter{pop(refused_)}) {
    Result result =
        refusal_ != nullptr ? Result::of(make_error<Rejected>(refusal_)) : Outcome::cancelled;
    waiter->stop(result);
    result.dismiss();
  }
  while (Waiter* waiter = pop(dropped_)) waiter->unref();
}

void WaiterQueue::add_to(FlowStats& stats) const noexcept {
  stats.waiting += size_;
  stats.waits += waits_;
  stats.cancelled += cancelled_;
}

void WaiterQueue::remove(Waiter& waiter) noexcept {
  waiter.is_in_line_ = false;
  waiter.unlink();
  --size_;
}

Waiter* WaiterQueue::first(Wakeups& wakeups, Dropped dropped) noexcept {
  while (!empty()) {
    auto& waiter = static_cast<Waiter&>(*line_.next());
    if (dropped == Dropped::serve || waiter.word().references() > 1) return &waiter;
    remove(waiter);
    ++cancelled_;
    wakeups.dropped_.push_back(waiter);
  }
  return nullptr;
}

bool WaiterQueue::grant(Waiter& waiter, Wakeups& wakeups) noexcept {
  remove(waiter);
  waiter.before_grant_ = waiter.try_settle_with_value();
  const bool granted = waiter.before_grant_.pending();
  (granted ? wakeups.granted_ : wakeups.dropped_).push_back(waiter);
  if (!granted) ++cancelled_;
  return granted;
}

void WaiterQueue::refuse_all(Wakeups& wakeups, const char* reason) noexcept {
  while (!empty()) {
    auto& waiter = static_cast<Waiter&>(*line_.next());
    remove(waiter);
    refuse_at_once(waiter, wakeups, reason);
  }
}

[[gnu::noinline]] void WaiterQueue::refuse_at_once(Waiter& waiter, Wakeups& wakeups,
                                                   const char* reason) noexcept {
  wakeups.refusal_ = reason;
  wakeups.refused_.push_back(waiter);
}

}  // namespace crewpool::detail
