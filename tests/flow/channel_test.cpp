#include <atomic>
#include <optional>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

using Channels = Composition;
using Box = std::unique_ptr<int>;

TEST_F(Channels, SendersWaitForRoomInOrder) {
  Channel<int> channel(1);
  EXPECT_TRUE(channel.send(1).done());
  const auto second = channel.send(2);
  channel.send(3);
  EXPECT_FALSE(channel.try_send(4));
  EXPECT_FALSE(second.done());
  EXPECT_EQ(channel.receive().get(), 1);
  EXPECT_TRUE(second.done());
  EXPECT_EQ(channel.stats().waiting, 1U);
  EXPECT_EQ(channel.try_receive(), 2);
  EXPECT_EQ(channel.try_receive(), 3);
  EXPECT_EQ(channel.try_receive(), std::nullopt);
}

TEST_F(Channels, WithNoCapacityBothSidesMeet) {
  Channel<int> channel(0);
  EXPECT_FALSE(channel.try_send(1));
  auto receiver = channel.receive();
  EXPECT_TRUE(channel.try_send(2));
  EXPECT_EQ(receiver.get(), 2);
  const auto sender = channel.send(3);
  EXPECT_FALSE(sender.done());
  EXPECT_EQ(channel.try_receive(), 3);
  EXPECT_TRUE(sender.done());
}

TEST_F(Channels, ClosingFailsSendersAndLetsReceiversDrain) {
  Channel<Box> channel(1);
  auto accepted = channel.send(std::make_unique<int>(1));
  auto waiting = channel.send(std::make_unique<int>(2));
  channel.close();
  EXPECT_TRUE(channel.closed());
  EXPECT_THROW(waiting.get(), Rejected);
  EXPECT_EQ(*waiting.take_back().value(), 2);
  EXPECT_FALSE(waiting.take_back());
  EXPECT_FALSE(accepted.take_back());
  EXPECT_EQ(*channel.send(std::make_unique<int>(3)).take_back().value(), 3);
  Box kept = std::make_unique<int>(4);
  EXPECT_FALSE(channel.try_send(std::move(kept)));
  EXPECT_TRUE(kept);  // NOLINT(bugprone-use-after-move): refused, so intact
  EXPECT_EQ(*channel.receive().get().value(), 1);
  EXPECT_FALSE(channel.receive().get());
}

TEST_F(Channels, ClosingOrDestroyingOneEndsItsWaiters) {
  std::optional<Channel<int>> closed(0);
  std::optional<Channel<int>> empty(0);
  std::optional<Channel<int>> full(1);
  auto at_the_end = closed->receive();
  auto receiver = empty->receive();
  for (int i = 0; i < 3; ++i) full->send(i);
  const auto unread = full->receive();
  auto sender = full->send(3);
  closed->close();
  empty.reset();
  EXPECT_EQ(at_the_end.get(), std::nullopt);
  EXPECT_EQ(fate_of(std::move(receiver)), "rejected");
  EXPECT_EQ(sender.take_back(), 3);
  EXPECT_EQ(full->try_receive(), 1);
  full.reset();
}

TEST_F(Channels, AnItemThatNobodyReadGoesBackToTheFront) {
  Channel<int> channel(2);
  const std::vector<std::function<void()>> ways{
      [&] { static_cast<void>(channel.receive()); }, [&] { shield(channel.receive()).wait(); },
      [&] { when_any(when_any(channel.receive(), channel.receive())).wait(); },
      [&] { pool.submit([&] { return channel.receive(); }).wait(); },
      [&] { fate_of(when_all(channel.receive(), failed_future("other"))); }};
  for (const auto& drop_unread : ways) {
    channel.send(1);
    channel.send(2);
    drop_unread();
    pool.wait_idle();
    EXPECT_EQ(channel.try_receive(), 1);
    EXPECT_EQ(channel.try_receive(), 2);
  }
  channel.send(3);
  EXPECT_EQ(channel.receive().share().get(), 3);
  EXPECT_EQ(channel.try_receive(), std::nullopt);
}

TEST_F(Channels, SelectsAndTimeoutsNeitherLoseNorRepeatAnItem) {
  ThreadPool wide(options(4));
  Scheduler scheduler;
  constexpr int each = 1000;
  std::array<Channel<int>, 2> channels{Channel<int>(0), Channel<int>(3)};
  std::vector<std::atomic<int>> seen(2UZ * each);
  std::atomic<int> received = 0;
  TaskGroup group(wide);
  for (int which = 0; which < 2; ++which) {
    group.spawn([&, which]() -> Future<void> {
      for (int i = 0; i < each;) {
        auto sending = channels.at(static_cast<std::size_t>(which)).send(which * each + i);
        try {
          co_await std::move(sending).with_timeout(scheduler, 1us * (1 + i % 60));
          ++i;
        } catch (const TimedOut&) {
          EXPECT_TRUE(sending.take_back());  // NOLINT(bugprone-use-after-move): that keeps the item
        }
      }
    });
    group.spawn([&]() -> Future<void> {
      for (int round = 0; received < 2 * each; ++round) {
        try {
          const auto won = co_await when_any(channels[0].receive(), channels[1].receive())
                               .with_timeout(scheduler, 1us * (round % 90));
          ++seen[static_cast<std::size_t>(won.value.value())];
          ++received;
        } catch (const TimedOut&) {
          // It has taken nothing.
        }
      }
    });
  }
  group.wait();
  EXPECT_TRUE(std::ranges::all_of(seen, [](const auto& times) { return times == 1; }));
}

TEST_F(Channels, EachReceiverHasItsOwnEnd) {
  Channel<int> channel(1);
  channel.close();
  channel.receive().then(pool, [](std::optional<int>&& end) { end = 1; }).get();
  EXPECT_EQ(channel.receive().get(), std::nullopt);
}

}  // namespace
}  // namespace crewpool::test
