#pragma once

// A channel passes nodes, so no item is moved or destroyed under its lock. A node has one owner at
// a time: its sender, the channel or its receiver.

#include <crewpool/flow/detail/waiter.hpp>
#include <crewpool/flow/stats.hpp>
#include <crewpool/future/detail/holding.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace crewpool::detail {

class CREWPOOL_API Item : public Recycled {
 public:
  virtual ~Item() = default;

  Item* next_in_channel = nullptr;  // both are guarded by its lock
  std::uint64_t number = 0;         // in the order of acceptance

 protected:
  Item() = default;
};

using OwnedItem = std::unique_ptr<Item>;

template <class T>
class ItemOf final : public Item {
 public:
  explicit ItemOf(T&& item) noexcept : slot{std::move(item)} {}

  Value<std::optional<T>> slot;
};

template <class T>
std::optional<T> take_out(OwnedItem node) noexcept {
  if (!node) return std::nullopt;
  return std::move(static_cast<ItemOf<T>&>(*node).slot.value);
}

class CREWPOOL_API Sender final : public Holding<void, Waiter> {
 public:
  explicit Sender(OwnedItem offered) noexcept : item(std::move(offered)) {}

  OwnedItem item;  // the channel touches it only after granting the send
};

class CREWPOOL_API Receiver : public Waiter {
 public:
  OwnedItem item;  // published by its grant; null at the end

 protected:
  Receiver() = default;
};

class CREWPOOL_API ChannelCore : public FlowSource {
 public:
  // These two take over a reference. The first is true if the item was accepted at once.
  virtual bool send(Sender& sender) noexcept = 0;
  virtual void receive(Receiver& receiver) noexcept = 0;

  // Leaves a refused item with its caller.
  virtual bool try_send(OwnedItem& item) noexcept = 0;
  virtual OwnedItem try_receive() noexcept = 0;
  virtual void put_back(OwnedItem item) noexcept = 0;
  virtual void close() noexcept = 0;
  virtual bool closed() noexcept = 0;
  virtual void disown() noexcept = 0;

 protected:
  ~ChannelCore() = default;
};

CREWPOOL_API std::shared_ptr<ChannelCore> make_channel(std::size_t capacity);

// Its value lies in the item's node, which goes back unless somebody has read it.
template <class T>
class ReceiverOf final : public Receiver {
 public:
  explicit ReceiverOf(std::shared_ptr<ChannelCore> channel) noexcept
      : channel_(std::move(channel)) {}
  ~ReceiverOf() override { drop_value(); }

 private:
  Value<std::optional<T>>& slot() noexcept {
    return item ? static_cast<ItemOf<T>&>(*item).slot : end_;
  }

  void* value_address() noexcept override {
    was_read_.store(true, relaxed);
    return &slot();
  }

  void drop_value() noexcept override {
    if (!item) return;
    if (!was_read_.load(relaxed)) return channel_->put_back(std::move(item));
    slot().value.reset();
  }

  Ref<FutureState> lender() noexcept override { return another_ref(*this); }

  void take_back(void* value) noexcept override {
    if (!item) return;
    slot().value.emplace(std::move(**static_cast<std::optional<T>*>(value)));
    channel_->put_back(std::move(item));
  }

  const std::shared_ptr<ChannelCore> channel_;
  Atomic<bool> was_read_{false};  // relaxed: the reference count orders it
  Value<std::optional<T>> end_;
};

}  // namespace crewpool::detail
