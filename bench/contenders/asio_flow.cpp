#include <cstddef>
#include <cstdint>
#include <future>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include "workloads/flow.hpp"

namespace {

namespace asio = boost::asio;
using boost::system::error_code;

// Naming the executor everywhere spares Asio the cost of its type-erased default.
using Executor = asio::thread_pool::executor_type;
template <class T>
using Awaitable = asio::awaitable<T, Executor>;
using Items = asio::experimental::concurrent_channel<Executor, void(error_code, std::uint64_t)>;
// Asio's examples make a lock of a channel: a send takes it, and a receive gives it back.
using Permits = asio::experimental::concurrent_channel<Executor, void(error_code)>;

std::optional<std::uint64_t> try_receive(Items& channel) {
  std::optional<std::uint64_t> received;
  channel.try_receive([&](error_code, std::uint64_t item) { received = item; });
  return received;
}

class Channel {
 public:
  explicit Channel(std::size_t capacity) : items_(threads_.get_executor(), capacity) {}

  bool try_send(std::uint64_t item) { return items_.try_send(error_code(), item); }
  std::optional<std::uint64_t> try_receive() { return ::try_receive(items_); }
  void receive_later() {
    items_.async_receive([](error_code, std::uint64_t) {});
  }

 private:
  asio::thread_pool threads_{bench::default_workers};
  Items items_;
};

// Each of these tries first, since an asynchronous call always goes through the executor.
Awaitable<void> taker(Permits& permits, std::size_t times, std::size_t& count) {
  for (std::size_t i = 0; i < times; ++i) {
    if (!permits.try_send(error_code())) co_await permits.async_send(error_code(), asio::deferred);
    const std::size_t before = count;
    co_await asio::defer(permits.get_executor(), asio::deferred);
    count = before + 1;
    permits.try_receive([](error_code) {});
  }
}

Awaitable<void> sender(Items& channel, std::uint64_t items) {
  for (std::uint64_t i = 0; i < items; ++i) {
    if (!channel.try_send(error_code(), i))
      co_await channel.async_send(error_code(), i, asio::deferred);
  }
}

Awaitable<std::uint64_t> receiver(Items& channel, std::uint64_t items) {
  std::uint64_t sum = 0;
  for (std::uint64_t i = 0; i < items; ++i) {
    std::optional<std::uint64_t> item = try_receive(channel);
    if (!item) item = co_await channel.async_receive(asio::deferred);
    sum += *item;
  }
  co_return sum;
}

class Pool {
 public:
  explicit Pool(std::size_t workers) : threads_(workers) {}

  void execute(auto task) { asio::post(threads_, std::move(task)); }

  void take_turns(std::size_t coroutines, std::size_t times, std::size_t& count) {
    Permits permits(threads_.get_executor(), 1);
    std::vector<std::future<void>> ends(coroutines);
    for (auto& end : ends) end = start(taker(permits, times, count));
    for (auto& end : ends) end.get();
  }

  std::uint64_t pass(std::size_t pairs, std::uint64_t items) {
    Items channel(threads_.get_executor(), bench::channel_capacity);
    std::vector<std::future<void>> ends(pairs);
    std::vector<std::future<std::uint64_t>> sums(pairs);
    for (auto& end : ends) end = start(sender(channel, items));
    for (auto& sum : sums) sum = start(receiver(channel, items));
    for (auto& end : ends) end.get();
    std::uint64_t total = 0;
    for (auto& sum : sums) total += sum.get();
    return total;
  }

 private:
  template <class T>
  std::future<T> start(Awaitable<T> coroutine) {
    return asio::co_spawn(threads_.get_executor(), std::move(coroutine), asio::use_future);
  }

  asio::thread_pool threads_;
};

// A handler has no handle, so this counts one byte too many.
bench::Figures channel_waiters() {
  Channel channel(bench::channel_capacity);
  return bench::waiter_size([&] { return channel.receive_later(), std::monostate(); });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(
      argc, argv,
      {bench::semaphore_coroutines_row<Pool>(), bench::channel_try_row<Channel>(),
       bench::channel_coroutines_row<Pool>(), bench::Rows{{"waiters-channel", channel_waiters}}});
}
