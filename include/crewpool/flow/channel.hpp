#pragma once

#include <crewpool/flow/detail/channel_core.hpp>
#include <crewpool/future/future.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace crewpool {

/// What a Channel can carry. An item that nobody read is moved back, and that must not fail.
template <class T>
concept ChannelItem = std::is_object_v<T> && std::is_nothrow_move_constructible_v<T>;

/// The future of a Channel::send(), which can also give back an item that was not sent.
template <ChannelItem T>
class Sending : public Future<void> {
 public:
  /// @cond INTERNAL
  Sending(detail::Sender& adopted, bool was_accepted) noexcept
      : Future<void>(detail::Ref<detail::FutureState>(&adopted)) {
    if (!was_accepted) sender_ = detail::another_ref(adopted);
  }
  /// @endcond

  /// The item, unless the channel has accepted it. It cancels a send that is still waiting. It
  /// works once, also after the future has been awaited or moved into a chain.
  std::optional<T> take_back() {
    if (!sender_) return std::nullopt;
    sender_->cancel();
    if (sender_->outcome() == detail::Outcome::value) return std::nullopt;
    return detail::take_out<T>(std::move(std::exchange(sender_, {})->item));
  }

 private:
  detail::Ref<detail::Sender> sender_;
};

/// A bounded queue between any number of senders and receivers, both served in order. It is for
/// threads and coroutines alike. Every call is thread-safe.
template <ChannelItem T>
class Channel {
 public:
  /// With a capacity of 0, a send waits for its receiver.
  explicit Channel(std::size_t capacity) : core_(detail::make_channel(capacity)) {}
  /// Fails those that wait with Rejected.
  ~Channel() { core_->disown(); }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// Settles once the channel has the item, and fails with Rejected if that is closed first. If it
  /// fails, is cancelled or times out, no receiver gets the item. Dropping it does not stop it.
  Sending<T> send(T item) {
    auto* sender = new detail::Sender(std::make_unique<Item>(std::move(item)));
    const bool was_accepted = core_->send(*sender);
    return Sending<T>(*sender, was_accepted);
  }

  /// False if it is full or closed, and `item` then has its value still.
  [[nodiscard]] bool try_send(T&& item)
    requires std::is_move_assignable_v<T>
  {
    detail::OwnedItem node = std::make_unique<Item>(std::move(item));
    if (core_->try_send(node)) return true;
    item = *detail::take_out<T>(std::move(node));
    return false;
  }
  /// The same for a copy.
  [[nodiscard]] bool try_send(const T& item)
    requires std::is_copy_constructible_v<T>
  {
    detail::OwnedItem node = std::make_unique<Item>(T(item));
    return core_->try_send(node);
  }

  /// The next item, or nothing once it is closed and empty. An item that nobody reads goes back to
  /// its place, so `when_any` of several receives loses none.
  [[nodiscard]] Future<std::optional<T>> receive() {
    auto* receiver = new detail::ReceiverOf<T>(core_);
    core_->receive(*receiver);
    return Future<std::optional<T>>(detail::Ref<detail::FutureState>(receiver));
  }

  /// Nothing unless there is an item now.
  [[nodiscard]] std::optional<T> try_receive() noexcept {
    return detail::take_out<T>(core_->try_receive());
  }

  /// Fails every send that waits or is yet to come. Receivers still get what it holds.
  void close() noexcept { core_->close(); }
  /// Whether close() has been called.
  bool closed() const noexcept { return core_->closed(); }

  /// Its counts.
  FlowStats stats() const { return core_->stats(); }

 private:
  using Item = detail::ItemOf<T>;

  friend struct detail::FlowAccess;
  std::shared_ptr<detail::FlowSource> crewpool_source() const { return core_; }

  std::shared_ptr<detail::ChannelCore> core_;
};

}  // namespace crewpool
