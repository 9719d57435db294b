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

class DelayLine final : public ClockFollower {
 public:
  explicit DelayLine(const ManualClock* manual) : clock(manual) {}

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
using detail::DelayLine;
using detail::Instant;
using detail::MutexLock;
using detail::Ticks;
using detail::TimerNode;

DelayQueueBase::DelayQueueBase(ManualClock* clock)
    : line_(detail::make_shared_object<DelayLine>(clock)) {
  line_->clock.follow(line_);
}

DelayQueueBase::~DelayQueueBase() { clear(); }

SteadyTime DelayQueueBase::in(Duration delay) const noexcept {
  return SteadyTime(line_->clock.in(delay).ticks);
}

void DelayQueueBase::add(Item item, SteadyTime due) {
  const MutexLock lock(line_->mutex);
  if (line_->closed) throw Rejected("crewpool: the delay queue is closed");
  DelayedItem& added = *item;
  added.self = std::move(item);
  added.queued = true;
  added.line = line_.get();
  added.due = due.time_since_epoch();
  added.sequence = ++line_->pushed;
  line_->items.insert(added);
  if (line_->leader.empty()) return line_->appoint_leader();
  if (added.due < line_->leader_wakes_at) line_->leader.wake_all();
}

DelayQueueBase::Item DelayQueueBase::take_by(Instant deadline) {
  const std::shared_ptr<DelayLine> line = line_;  // close() may be followed by destruction
  const MutexLock lock(line->mutex);
  for (;;) {
    const Ticks time = line->clock.read(ClockKind::steady);
    if (DelayedItem* item = line->first(time)) return line->take_out(*item);
    if (line->closed || detail::now() >= deadline) break;
    if (!line->leader.empty() || line->items.size() == 0) {
      line->followers.wait(line->mutex, deadline);
    } else if (const Ticks next = line->items.next_due();
               next > line->clock.read(ClockKind::steady)) {
      line->leader_wakes_at = next;
      line->leader.wait(line->mutex,
                        line->clock.is_real() ? std::min(deadline, Instant(next)) : deadline);
    }
  }
  line->appoint_leader();
  return nullptr;
}

DelayQueueBase::Item DelayQueueBase::withdraw(const Item& item) {
  if (!item || item->line != line_.get()) return nullptr;
  const std::shared_ptr<DelayLine> line =
      line_;  // a reader that it waits for may destroy the queue
  const MutexLock lock(line->mutex);
  return item->queued ? line->take_out(*item) : nullptr;
}

void DelayQueueBase::EndRead::operator()(DelayedItem* item) const noexcept {
  item->readers.fetch_sub(1, detail::release);
}

DelayQueueBase::Reading DelayQueueBase::begin_read(DelayedItem& item) noexcept {
  item.readers.fetch_add(1, detail::relaxed);  // under the lock, which a taker holds first
  return {&item, EndRead{item.self}};
}

DelayQueueBase::Reading DelayQueueBase::read_first() const {
  const MutexLock lock(line_->mutex);
  DelayedItem* first = line_->first(Ticks::max());
  return first != nullptr ? begin_read(*first) : Reading(nullptr, EndRead{});
}

std::vector<DelayQueueBase::Reading> DelayQueueBase::read_all() const {
  std::vector<Reading> all;
  const MutexLock lock(line_->mutex);
  all.reserve(line_->items.size());
  line_->items.for_each(
      [&](TimerNode& node) { all.push_back(begin_read(static_cast<DelayedItem&>(node))); });
  return all;
}

std::size_t DelayQueueBase::size() const {
  const MutexLock lock(line_->mutex);
  return line_->items.size();
}

std::optional<SteadyTime> DelayQueueBase::next_due() const {
  const MutexLock lock(line_->mutex);
  const DelayedItem* first = line_->first(Ticks::max());
  return first != nullptr ? std::optional(SteadyTime(first->due)) : std::nullopt;
}

void DelayQueueBase::clear() {
  detail::Link cleared;
  {
    const MutexLock lock(line_->mutex);
    line_->items.extract(cleared, [](TimerNode& node) {
      static_cast<DelayedItem&>(node).queued = false;
      return true;
    });
  }
  while (!cleared.alone()) {
    auto& item = static_cast<DelayedItem&>(TimerNode::of(cleared.next()));
    item.link.unlink();
    const Item last_owner = std::move(item.self);
  }
}

void DelayQueueBase::close() {
  const MutexLock lock(line_->mutex);
  line_->closed = true;
  line_->leader.wake_all();
  line_->followers.wake_all();
}

bool DelayQueueBase::closed() const {
  const MutexLock lock(line_->mutex);
  return line_->closed;
}

}  // namespace crewpool
