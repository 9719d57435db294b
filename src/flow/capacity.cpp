#include "flow/capacity.hpp"

#include <algorithm>
#include <stop_token>
#include <string>

#include "pool/room_waiter.hpp"
#include "task/require.hpp"

namespace crewpool::detail {

Capacity::Capacity(Mutex& mutex, Pool& pool, const SerialOptions& options)
    : mutex_(mutex),
      pool_(pool),
      limit_(static_cast<std::int64_t>(std::min<std::uint64_t>(options.capacity, INT64_MAX))),
      blocks_(options.when_full == WhenFull::block),
      blocked_(mutex) {
  if (limit_ == 0) throw_invalid("capacity", "0", "it must be at least 1");
  if (!blocks_ && options.when_full != WhenFull::reject) {
    throw_invalid("when_full", std::to_string(static_cast<int>(options.when_full)),
                  "this executor takes only block or reject");
  }
}

bool Capacity::has_room() noexcept {
  mutex_.assert_held();
  if (ever_taken_ - known_freed_ >= limit_) known_freed_ = freed();
  return ever_taken_ - known_freed_ < limit_;
}

void Capacity::take_slot() noexcept {
  mutex_.assert_held();
  ++ever_taken_;
}

std::int64_t Capacity::taken() const noexcept {
  mutex_.assert_held();
  return ever_taken_ - freed();
}

bool Capacity::await_slot() {
  WaitForEdge edge;
  if (!edge.try_add(WaitForNode::of_this_thread, pool_.wait_for_node())) {  // it would deadlock
    const MutexLock lock(mutex_);
    take_slot();
    return true;
  }
  const MutexLock first(first_in_line_);
  const std::stop_callback on_stop(pool_.stop_token(), [this] {
    const MutexLock lock(mutex_);
    blocked_.wake_all();
  });
  RoomWaiter waiter;
  const MutexLock lock(mutex_);
  if (taken() > limit_ / 2 && pool_.state() < RunState::stop) {
    const std::int64_t last_full = ever_taken_ - limit_;
    const Unlocked unlocked(mutex_);
    waiter.stay_away(limit_, never, [&] { return freed() > last_full; });
  }
  while (!has_room()) {
    if (pool_.state() >= RunState::stop) return false;
    freed_.fetch_or(someone_waits, relaxed);
    if (!has_room()) blocked_.wait(mutex_);
  }
  take_slot();
  return true;
}

void Capacity::free_slot() noexcept {
  if ((freed_.fetch_add(one_slot, relaxed) & someone_waits) == 0) return;
  const MutexLock lock(mutex_);
  freed_.fetch_and(~someone_waits, relaxed);
  blocked_.wake_all();
}

}  // namespace crewpool::detail
