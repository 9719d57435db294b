// One waiting consumer, the leader, sleeps until the earliest item is due. The others sleep until
// they are woken or time out, so an item wakes one thread however many wait.

#include <crewpool/schedule/delay_queue.hpp>
#include <crewpool/task/errors.hpp>

#include <algorithm>

#include "platform/shared.hpp"
#include "platform/wait_list.hpp"
#include "schedule/clock.hpp"
#include "schedule/timer_store.hpp"

namespace crewpool {
namespace detail {

class DelayQueueCore final : public ClockFollower {
 public:
  explicit DelayQueueCore(const ManualClock* manual) : clock(manual) {}

  // The earliest item, if it is due by `limit`. Releases the mutex meanwhile.
  DelayedItem* first(Ticks limit) CREWPOOL_REQUIRES(mutex) {
    while (!items.order_some(limit)) let_others_in(mutex);
    return static_cast<DelayedItem*>(items.first(limit));
  }

  // Waits until nobody is copying the item's value, and may release the mutex for that.
  std::shared_ptr<DelayedItem> take_out(DelayedItem& item) CREWPOOL_REQUIRES(mutex) {
    items.remove(item);
    item.queued = false;
    std::shared_ptr<DelayedItem> taken = std::move(item.self);
    appoint_leader();
    // Pairs with the release in EndRead.
    for (Backoff backoff; item.readers.load(acquire) > 0;) {
      const Unlocked unlocked(mutex);
      backoff.pause();
    }
    return taken;
  }

  void appoint_leader() noexcept CREWPOOL_REQUIRES(mutex) {
    if (leader.empty() && items.size() > 0) followers.wake_oldest();
  }

  bool catch_up(Wait /*wait*/) override {
    const MutexLock lock(mutex);
    leader.wake_all();
    return false;
  }
  Ticks time_to_next() override { return Ticks::max(); }  // its consumers cannot be waited for

  const Clock clock;
  Mutex mutex;
  WaitList leader CREWPOOL_GUARDED_BY(mutex){mutex};
  WaitList followers CREWPOOL_GUARDED_BY(mutex){mutex};
  Ticks leader_wakes_at CREWPOOL_GUARDED_BY(mutex){};
  std::uint32_t pushed CREWPOOL_GUARDED_BY(mutex) = 0;
  bool closed CREWPOOL_GUARDED_BY(mutex) = false;
  TimerStore items CREWPOOL_GUARDED_BY(mutex);
};

}  // namespace detail

using detail::ClockKind;
using detail::DelayedItem;
using detail::DelayQueueCore;
using detail::Instant;
using detail::MutexLock;
using detail::Ticks;
using detail::TimerNode;

DelayQueueBase::DelayQueueBase(ManualClock* clock)
    : core_(detail::make_shared_object<DelayQueueCore>(clock)) {
  core_->clock.follow(core_);
}

DelayQueueBase::~DelayQueueBase() { clear(); }

SteadyTime DelayQueueBase::in(Duration delay) const noexcept {
  return SteadyTime(core_->clock.in(delay).ticks);
}

void DelayQueueBase::add(Item item, SteadyTime due) {
  const MutexLock lock(core_->mutex);
  if (core_->closed) throw Rejected("crewpool: the delay queue is closed");
  DelayedItem& added = *item;
  added.self = std::move(item);
  added.queued = true;
  added.core = core_.get();
  added.due = due.time_since_epoch();
  added.sequence = ++core_->pushed;
  core_->items.insert(added);
  if (core_->leader.empty()) return core_->appoint_leader();
  if (added.due < core_->leader_wakes_at) core_->leader.wake_all();
}

DelayQueueBase::Item DelayQueueBase::take_by(Instant deadline) {
  const std::shared_ptr<DelayQueueCore> core = core_;  // close() may be followed by destruction
  const MutexLock lock(core->mutex);
  for (;;) {
    const Ticks time = core->clock.read(ClockKind::steady);
    if (DelayedItem* item = core->first(time)) return core->take_out(*item);
    if (core->closed || detail::now() >= deadline) break;
    if (!core->leader.empty() || core->items.size() == 0) {
      core->followers.wait(core->mutex, deadline);
    } else if (const Ticks next = core->items.next_due();
               next > core->clock.read(ClockKind::steady)) {
      core->leader_wakes_at = next;
      core->leader.wait(core->mutex,
                        core->clock.is_real() ? std::min(deadline, Instant(next)) : deadline);
    }
  }
  core->appoint_leader();
  return nullptr;
}

DelayQueueBase::Item DelayQueueBase::withdraw(const Item& item) {
  if (!item || item->core != core_.get()) return nullptr;
  // A reader that take_out() waits for may destroy the queue.
  const std::shared_ptr<DelayQueueCore> core = core_;
  const MutexLock lock(core->mutex);
  return item->queued ? core->take_out(*item) : nullptr;
}

void DelayQueueBase::EndRead::operator()(DelayedItem* item) const noexcept {
  // Pairs with the acquire in take_out(), after which the value is moved.
  item->readers.fetch_sub(1, detail::release);
}

DelayQueueBase::Reading DelayQueueBase::begin_read(DelayedItem& item) noexcept {
  item.readers.fetch_add(1, detail::relaxed);  // under the lock, which a taker holds first
  return {&item, EndRead{item.self}};
}

DelayQueueBase::Reading DelayQueueBase::read_first() const {
  const MutexLock lock(core_->mutex);
  DelayedItem* first = core_->first(Ticks::max());
  return first != nullptr ? begin_read(*first) : Reading(nullptr, EndRead{});
}

std::vector<DelayQueueBase::Reading> DelayQueueBase::read_all() const {
  std::vector<Reading> all;
  const MutexLock lock(core_->mutex);
  all.reserve(core_->items.size());
  core_->items.for_each(
      [&](TimerNode& node) { all.push_back(begin_read(static_cast<DelayedItem&>(node))); });
  return all;
}

std::size_t DelayQueueBase::size() const {
  const MutexLock lock(core_->mutex);
  return core_->items.size();
}

std::optional<SteadyTime> DelayQueueBase::next_due() const {
  const MutexLock lock(core_->mutex);
  const DelayedItem* first = core_->first(Ticks::max());
  return first != nullptr ? std::optional(SteadyTime(first->due)) : std::nullopt;
}

void DelayQueueBase::clear() {
  detail::Link cleared;
  {
    const MutexLock lock(core_->mutex);
    core_->items.extract(cleared, [](TimerNode& node) {
      static_cast<DelayedItem&>(node).queued = false;
      return true;
    });
  }
  while (!cleared.alone()) {
    auto& item = static_cast<DelayedItem&>(TimerNode::pop_front(cleared));
    const Item last_owner = std::move(item.self);
  }
}

void DelayQueueBase::close() {
  const MutexLock lock(core_->mutex);
  core_->closed = true;
  core_->leader.wake_all();
  core_->followers.wake_all();
}

bool DelayQueueBase::closed() const {
  const MutexLock lock(core_->mutex);
  return core_->closed;
}

}  // namespace crewpool
