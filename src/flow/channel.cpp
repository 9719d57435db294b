#include <crewpool/flow/detail/channel_core.hpp>

#include "flow/waiter_queue.hpp"
#include "platform/shared.hpp"

namespace crewpool::detail {
namespace {

// Receivers wait only while it has neither an item nor a sender, and senders only while it is full.
class LockedChannel final : public ChannelCore, public std::enable_shared_from_this<LockedChannel> {
 public:
  explicit LockedChannel(std::size_t capacity) noexcept : capacity_(capacity) {}
  ~LockedChannel() {
    while (pop()) continue;
  }

  bool send(Sender& sender) noexcept override {
    Wakeups wakeups;
    const Lock lock(mutex_);
    if (accept(sender.item, wakeups)) {
      WaiterQueue::grant_at_once(sender);
      return true;
    }
    closed_ ? WaiterQueue::refuse_at_once(sender, wakeups, is_closed)
            : senders_.push(sender, shared_from_this());
    return false;  // NOLINT(clang-analyzer-core.StackAddressEscape): ~Wakeups unlinks the sender
  }

  bool try_send(OwnedItem& item) noexcept override {
    Wakeups wakeups;
    const Lock lock(mutex_);
    return accept(item, wakeups);
  }

  void receive(Receiver& receiver) noexcept override {
    Wakeups wakeups;
    const Lock lock(mutex_);
    receiver.item = take(wakeups);
    if (receiver.item || closed_) return WaiterQueue::grant_at_once(receiver);
    receivers_.push(receiver, shared_from_this());
  }

  OwnedItem try_receive() noexcept override {
    Wakeups wakeups;
    const Lock lock(mutex_);
    return take(wakeups);
  }

  // It takes its old place in the order, and may leave the channel over its capacity for a while.
  void put_back(OwnedItem item) noexcept override {
    Wakeups wakeups;
    const Lock lock(mutex_);
    if (disowned_ || hand_over(item, wakeups)) return;
    const bool follows_last = last_put_back_ != nullptr && last_put_back_->number < item->number;
    Item** place = follows_last ? &last_put_back_->next_in_channel : &first_;
    while (*place != nullptr && (*place)->number < item->number) place = &(*place)->next_in_channel;
    if (*place == nullptr) last_ = item.get();
    item->next_in_channel = *place;
    last_put_back_ = *place = item.release();
    ++size_;
  }

  void close() noexcept override {
    Wakeups wakeups;
    const Lock lock(mutex_);
    closed_ = true;
    senders_.refuse_all(wakeups, is_closed);
    while (Waiter* receiver = receivers_.first(wakeups)) receivers_.grant(*receiver, wakeups);
  }

  bool closed() noexcept override {
    const Lock lock(mutex_);
    return closed_;
  }

  void disown() noexcept override {
    Wakeups wakeups;
    Lock lock(mutex_);
    disowned_ = true;
    for (WaiterQueue* waiters : {&senders_, &receivers_}) {
      waiters->refuse_all(wakeups, "crewpool: a Channel was destroyed while this waited for it");
    }
    // A receiver or a collector may keep the channel alive.
    while (OwnedItem item = pop()) {
      const Unlocked unlocked(lock);
      item = {};
    }
  }

  bool disowned() override {
    const Lock lock(mutex_);
    return disowned_;
  }

  FlowStats stats() override {
    const Lock lock(mutex_);
    FlowStats stats{.limit = capacity_, .in_use = size_};
    senders_.add_to(stats);
    receivers_.add_to(stats);
    return stats;
  }

 private:
  using Lock = WaiterQueue::Lock;
  using Wakeups = WaiterQueue::Wakeups;
  static constexpr const char* is_closed = "crewpool: the channel is closed";

  // Both take the item only if they return true.
  bool accept(OwnedItem& item, Wakeups& wakeups) noexcept {
    if (closed_) return false;
    item->number = ++accepted_;
    if (!receivers_.empty() && hand_over(item, wakeups)) return true;
    if (size_ >= capacity_ || !senders_.empty()) return false;
    push(std::move(item));
    return true;
  }

  bool hand_over(OwnedItem& item, Wakeups& wakeups) noexcept {
    while (auto* receiver = static_cast<Receiver*>(receivers_.first(wakeups))) {
      receiver->item = std::move(item);
      if (receivers_.grant(*receiver, wakeups)) return true;
      item = std::move(receiver->item);
    }
    return false;
  }

  OwnedItem take(Wakeups& wakeups) noexcept {
    // The oldest sender moves up into the room that this makes.
    while (size_ <= capacity_ && !senders_.empty()) {
      auto* sender = static_cast<Sender*>(senders_.first(wakeups, WaiterQueue::Dropped::serve));
      if (!senders_.grant(*sender, wakeups)) continue;
      sender->item->number = ++accepted_;
      push(std::move(sender->item));
    }
    return pop();
  }

  void push(OwnedItem item) noexcept {
    item->next_in_channel = nullptr;
    (first_ == nullptr ? first_ : last_->next_in_channel) = item.get();
    last_ = item.release();
    ++size_;
  }

  OwnedItem pop() noexcept {
    if (first_ == nullptr) return {};
    --size_;
    if (first_ == last_put_back_) last_put_back_ = nullptr;
    return OwnedItem(std::exchange(first_, first_->next_in_channel));
  }

  const std::size_t capacity_;

  SpinLock mutex_;  // guards the rest
  bool closed_ = false;
  bool disowned_ = false;
  Item* first_ = nullptr;  // it owns each
  Item* last_ = nullptr;
  Item* last_put_back_ = nullptr;  // if it is still here: a run of them then costs a step each
  std::size_t size_ = 0;
  std::uint64_t accepted_ = 0;
  WaiterQueue senders_{mutex_};
  WaiterQueue receivers_{mutex_};
};

}  // namespace

std::shared_ptr<ChannelCore> make_channel(std::size_t capacity) {
  return make_shared_object<LockedChannel>(capacity);
}

}  // namespace crewpool::detail
