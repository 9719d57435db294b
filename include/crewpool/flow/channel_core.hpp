#pragma once

// A channel passes nodes, so no item is moved or destroyed under its lock. An item's node is also
// the state of its send.

#include <crewpool/flow/stats.hpp>
#include <crewpool/flow/waiter.hpp>
#include <crewpool/future/detail/holding.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace crewpool::detail {

class CREWPOOL_API Item : public Holding<void, Waiter> {
 public:
  Item* next_in_channel = nullptr;  // both are guarded by its lock
  std::uint64_t number = 0;         // in the order of acceptance

 protected:
  Item() = default;
};

template <class T>
class ItemOf final : public Item {
 public:
  explicit ItemOf(T&& item) noexcept : slot{std::move(item)} {}
  std::optional<T> take() noexcept {
    const OnExit afterwards{[this] { slot.value.reset(); }};
    return std::move(slot.value);
  }

  Value<std::optional<T>> slot;
};

class CREWPOOL_API Receiver : public Waiter {
 public:
  Ref<Item> item;  // published by its grant; null at the end

 protected:
  Receiver() = default;
};

class CREWPOOL_API ChannelCore : public FlowSource {
 public:
  // These three take over a reference.
  virtual void send(Item& item) noexcept = 0;
  virtual bool try_send(Item& item) noexcept = 0;
  virtual void receive(Receiver& receiver) noexcept = 0;

  virtual Ref<Item> try_receive() noexcept = 0;
  virtual void put_back(Ref<Item> item) noexcept = 0;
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
