// folly's parts that serve their waiters in order.
#include <folly/MPMCQueue.h>
#include <folly/TokenBucket.h>
#include <folly/coro/BoundedQueue.h>
#include <folly/coro/CurrentExecutor.h>
#include <folly/coro/Task.h>
#include <folly/executors/CPUThreadPoolExecutor.h>
#include <folly/fibers/Semaphore.h>
#include <folly/futures/Future.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "workloads/flow.hpp"

namespace {

using folly::coro::Task;
using Items = folly::coro::BoundedQueue<std::uint64_t>;

struct Semaphore : folly::fibers::Semaphore {
  using folly::fibers::Semaphore::Semaphore;

  void hold(const auto& f) {
    wait();
    f();
    signal();
  }
  bool try_hold(const auto& f) {
    if (!try_wait()) return false;
    f();
    signal();
    return true;
  }
};

class Channel {
 public:
  explicit Channel(std::size_t capacity) : queue_(capacity) {}

  bool try_send(std::uint64_t item) { return queue_.write(item); }
  std::optional<std::uint64_t> try_receive() {
    std::uint64_t item = 0;
    return queue_.read(item) ? std::optional(item) : std::nullopt;
  }
  void send(std::uint64_t item) { queue_.blockingWrite(item); }
  std::uint64_t receive() {
    std::uint64_t item = 0;
    queue_.blockingRead(item);
    return item;
  }

 private:
  folly::MPMCQueue<std::uint64_t> queue_;
};

Task<void> taker(Semaphore& semaphore, std::size_t times, std::size_t& count) {
  for (std::size_t i = 0; i < times; ++i) {
    co_await semaphore.co_wait();
    const std::size_t before = count;
    co_await folly::coro::co_reschedule_on_current_executor;
    count = before + 1;
    semaphore.signal();
  }
}

// Trying first spares folly a coroutine frame for each item.
Task<void> sender(Items& channel, std::uint64_t items) {
  for (std::uint64_t i = 0; i < items; ++i) {
    if (!channel.try_enqueue(i)) co_await channel.enqueue(i);
  }
}

Task<std::uint64_t> receiver(Items& channel, std::uint64_t items) {
  std::uint64_t sum = 0;
  for (std::uint64_t i = 0; i < items; ++i) {
    std::uint64_t item = 0;
    if (!channel.try_dequeue(item)) co_await channel.dequeue(item);
    sum += item;
  }
  co_return sum;
}

class Pool {
 public:
  explicit Pool(std::size_t workers) : executor_(workers) {}

  void execute(folly::Func task) { executor_.add(std::move(task)); }

  void take_turns(std::size_t coroutines, std::size_t times, std::size_t& count) {
    Semaphore semaphore(1);
    std::vector<folly::SemiFuture<folly::Unit>> ends;
    while (ends.size() < coroutines) ends.push_back(start(taker(semaphore, times, count)));
    for (auto& end : ends) std::move(end).get();
  }

  std::uint64_t pass(std::size_t pairs, std::uint64_t items) {
    Items channel(bench::channel_capacity);
    std::vector<folly::SemiFuture<folly::Unit>> ends;
    std::vector<folly::SemiFuture<std::uint64_t>> sums;
    while (ends.size() < pairs) ends.push_back(start(sender(channel, items)));
    while (sums.size() < pairs) sums.push_back(start(receiver(channel, items)));
    for (auto& end : ends) std::move(end).get();
    std::uint64_t total = 0;
    for (auto& sum : sums) total += std::move(sum).get();
    return total;
  }

 private:
  template <class T>
  folly::SemiFuture<folly::lift_unit_t<T>> start(Task<T> task) {
    return folly::coro::co_withExecutor(&executor_, std::move(task)).start();
  }

  folly::CPUThreadPoolExecutor executor_;
};

// folly has no executor that limits running tasks, so each task waits for a permit.
class Limited {
 public:
  Limited(std::size_t workers, std::size_t limit) : semaphore_(limit), executor_(workers) {}

  void execute(auto task) {
    semaphore_.future_wait().via(&executor_).thenValue([this, task](folly::Unit) {
      task();
      semaphore_.signal();
    });
  }

 private:
  Semaphore semaphore_;
  folly::CPUThreadPoolExecutor executor_;
};

struct RateLimiter : folly::TokenBucket {
  using folly::TokenBucket::TokenBucket;

  bool try_acquire() { return consume(1); }
  void acquire() { consumeWithBorrowAndWait(1); }
};

bench::Figures semaphore_waiters() {
  Semaphore semaphore(1);
  semaphore.wait();
  std::size_t waiters = 0;
  const bench::Figures figures =
      bench::waiter_size([&] { return ++waiters, semaphore.future_wait(); });
  while (waiters-- > 0) semaphore.signal();  // it must have none when it is destroyed
  return figures;
}

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(
      argc, argv,
      {bench::semaphore_rows<Semaphore>(), bench::semaphore_coroutines_row<Pool>(),
       bench::channel_try_row<Channel>(), bench::channel_thread_rows<Channel>(),
       bench::channel_coroutines_row<Pool>(), bench::limited_rows<Limited>(),
       bench::rate_rows<RateLimiter>(), bench::Rows{{"waiters-semaphore", semaphore_waiters}}});
}
