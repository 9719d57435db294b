#include "stress/flow_round.hpp"

#include <crewpool/crewpool.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "stress/random.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {
namespace {

constexpr std::size_t sender_count = 3;
constexpr std::size_t items_each = 40;

// Says how many are inside something at once.
class Occupancy {
 public:
  explicit Occupancy(std::size_t most) : limit(most) {}
  void enter() { expect(inside_.fetch_add(1, std::memory_order_relaxed) < limit, "a limit holds"); }
  void leave() { inside_.fetch_sub(1, std::memory_order_relaxed); }

  const std::size_t limit;

 private:
  std::atomic<std::size_t> inside_{0};  // relaxed, so that it hides no race
};

class FlowRound {
 public:
  explicit FlowRound(Random random)
      : random_(random),
        holders_(1 + random_.below(2)),
        senders_(1 + random_.below(sender_count)),
        channels_{Channel<Item>(random_.below(3)), Channel<Item>(random_.below(3))} {}

  void play(FlowFates& fates) {
    {
      std::vector<std::jthread> receivers(1 + random_.below(2));
      for (std::jthread& thread : receivers) {
        thread = std::jthread(&FlowRound::receive_all, this, random_.split());
      }
      LimitedExecutor limited(pool_, {.concurrency = senders_.limit});
      TaskGroup sending(limited);
      for (std::size_t i = 0; i < sender_count; ++i) {
        sending.spawn([this, i, random = random_.split()] { return send_all(i, random); });
      }
      sending.wait();
      for (Channel<Item>& channel : channels_) channel.close();
    }
    // An item or a permit that nobody read goes back once the stop of its future is over.
    await([&] {
      for (Channel<Item>& channel : channels_) sign_for(channel.try_receive(), received_);
      return received_ + taken_back_ >= fates_.size() && semaphore_.stats().in_use == 0;
    });
    for (const auto& count : fates_) expect(count == 1, "each item has exactly one fate");
    fates.received += received_;
    fates.taken_back += taken_back_;
    fates.permits += permits_;
  }

 private:
  using Item = std::unique_ptr<std::size_t>;

  // Often gives up on it, at once or in a moment.
  template <class T>
  Future<T> impatiently(Future<T> wait, Random& random) {
    if (random.one_in(8)) wait.cancel();
    return random.one_in(2) ? std::move(wait).with_timeout(scheduler_, random.moment())
                            : std::move(wait);
  }

  Future<void> send_all(std::size_t sender, Random random) {
    senders_.enter();
    for (std::size_t i = 0; i < items_each; ++i) {
      try {
        const Semaphore::Permit permit = co_await impatiently(semaphore_.acquire(), random);
        use_permit();
      } catch (const Cancelled&) {
      } catch (const TimedOut&) {
      }
      Sending<Item> sent = channels_.at(random.below(2))
                               .send(std::make_unique<std::size_t>(sender * items_each + i));
      try {
        co_await impatiently<void>(std::move(static_cast<Future<void>&>(sent)), random);
      } catch (const Cancelled&) {
      } catch (const TimedOut&) {
      }
      sign_for(sent.take_back(), taken_back_);
    }
    senders_.leave();
  }

  void receive_all(Random random) {
    while (!channels_.back().closed()) {
      try {
        if (random.one_in(4)) {
          const Semaphore::Permit permit = impatiently(semaphore_.acquire(), random).get();
          use_permit();
        }
        auto either = when_any(channels_.front().receive(), channels_.back().receive());
        sign_for(impatiently(std::move(either), random).get().value, received_);
      } catch (const Cancelled&) {
      } catch (const TimedOut&) {
      }
    }
  }

  void use_permit() {
    holders_.enter();
    permits_.fetch_add(1, std::memory_order_relaxed);
    if (holders_.limit == 1) ++written_under_the_only_permit_;
    std::this_thread::yield();
    holders_.leave();
  }

  void sign_for(const std::optional<Item>& item, std::atomic<std::size_t>& total) {
    if (!item) return;
    fates_.at(**item).fetch_add(1, std::memory_order_relaxed);
    total.fetch_add(1, std::memory_order_relaxed);
  }

  Random random_;
  Occupancy holders_;
  Occupancy senders_;
  int written_under_the_only_permit_ = 0;
  std::array<std::atomic<int>, sender_count * items_each> fates_{};
  std::atomic<std::size_t> received_{0};
  std::atomic<std::size_t> taken_back_{0};
  std::atomic<std::size_t> permits_{0};

  std::array<Channel<Item>, 2> channels_;
  Semaphore semaphore_{holders_.limit};
  ThreadPool pool_{{.core_threads = 2,
                    .on_error = [](const std::exception_ptr&) { fail("no error goes unread"); }}};
  Scheduler scheduler_{pool_};
};

}  // namespace

void play_flows(std::uint64_t seed, FlowFates& fates) { FlowRound(Random(seed)).play(fates); }

}  // namespace crewpool::stress
