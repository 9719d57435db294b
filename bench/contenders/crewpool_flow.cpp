#include <crewpool/crewpool.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "workloads/flow.hpp"

namespace {

using crewpool::Future;
using crewpool::ThreadPool;
using Items = crewpool::Channel<std::uint64_t>;

struct Semaphore : crewpool::Semaphore {
  using crewpool::Semaphore::Semaphore;

  void hold(const auto& f) {
    const Permit permit = acquire().get();
    f();
  }
  bool try_hold(const auto& f) {
    const std::optional<Permit> permit = try_acquire();
    if (permit) f();
    return permit.has_value();
  }
};

struct Channel : Items {
  using Items::Items;

  void send(std::uint64_t item) { Items::send(item).get(); }
  std::uint64_t receive() { return Items::receive().get().value_or(0); }
};

Future<void> taker(ThreadPool& pool, crewpool::Semaphore& semaphore, std::size_t times,
                   std::size_t& count) {
  co_await crewpool::resume_on(pool);
  for (std::size_t i = 0; i < times; ++i) {
    const auto permit = co_await semaphore.acquire();
    const std::size_t before = count;
    co_await crewpool::resume_on(pool);
    count = before + 1;
  }
}

Future<void> sender(ThreadPool& pool, Items& channel, std::uint64_t items) {
  co_await crewpool::resume_on(pool);
  for (std::uint64_t i = 0; i < items; ++i) co_await channel.send(i);
}

Future<std::uint64_t> receiver(ThreadPool& pool, Items& channel, std::uint64_t items) {
  co_await crewpool::resume_on(pool);
  std::uint64_t sum = 0;
  for (std::uint64_t i = 0; i < items; ++i) sum += (co_await channel.receive()).value_or(0);
  co_return sum;
}

struct Pool : ThreadPool {
  using ThreadPool::ThreadPool;

  void take_turns(std::size_t coroutines, std::size_t times, std::size_t& count) {
    crewpool::Semaphore semaphore(1);
    std::vector<Future<void>> ends(coroutines);
    for (auto& end : ends) end = taker(*this, semaphore, times, count);
    for (auto& end : ends) end.get();
  }

  std::uint64_t pass(std::size_t pairs, std::uint64_t items) {
    Items channel(bench::channel_capacity);
    std::vector<Future<void>> ends(pairs);
    std::vector<Future<std::uint64_t>> sums(pairs);
    for (auto& end : ends) end = sender(*this, channel, items);
    for (auto& sum : sums) sum = receiver(*this, channel, items);
    for (auto& end : ends) end.get();
    std::uint64_t total = 0;
    for (auto& sum : sums) total += sum.get();
    return total;
  }
};

class Limited {
 public:
  Limited(std::size_t workers, std::size_t limit)
      : pool_(workers), limited_(pool_, {.concurrency = limit}) {}

  void execute(auto task) { limited_.execute(std::move(task)); }

 private:
  ThreadPool pool_;
  crewpool::LimitedExecutor limited_;
};

class RateLimiter {
 public:
  RateLimiter(double per_second, std::size_t burst)
      : limiter_(scheduler_, {.per_second = per_second, .burst = burst}) {}

  bool try_acquire() { return limiter_.try_acquire(); }
  void acquire() { limiter_.acquire().get(); }

 private:
  crewpool::Scheduler scheduler_;
  crewpool::RateLimiter limiter_;
};

// One that was left waiting would be reported as an error.
template <class T>
struct Waiter : Future<T> {
  explicit Waiter(Future<T> future) : Future<T>(std::move(future)) {}
  Waiter(Waiter&&) noexcept = default;
  ~Waiter() {
    if (this->valid()) this->cancel();
  }
};

bench::Figures semaphore_waiters() {
  crewpool::Semaphore semaphore(1);
  const auto only_permit = semaphore.try_acquire();
  return bench::waiter_size([&] { return Waiter(semaphore.acquire()); });
}

bench::Figures channel_waiters() {
  Items channel(bench::channel_capacity);
  return bench::waiter_size([&] { return Waiter(channel.receive()); });
}

bench::Figures rate_waiters() {
  crewpool::Scheduler scheduler;
  crewpool::RateLimiter limiter(scheduler, {.per_second = 1e-3});
  return bench::waiter_size([&] { return Waiter(limiter.acquire()); });
}

bench::Figures limited_waiters() {
  ThreadPool pool(bench::default_workers);
  crewpool::LimitedExecutor limited(pool, {.concurrency = 1, .capacity = crewpool::unbounded});
  const bench::HeldWorkers only_place(limited, 1);
  return bench::waiter_size([&] { return Waiter(limited.submit([] {})); });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(
      argc, argv,
      {bench::semaphore_rows<Semaphore>(), bench::semaphore_coroutines_row<Pool>(),
       bench::channel_try_row<Channel>(), bench::channel_thread_rows<Channel>(),
       bench::channel_coroutines_row<Pool>(), bench::limited_rows<Limited>(),
       bench::rate_rows<RateLimiter>(),
       bench::Rows{{"waiters-semaphore", semaphore_waiters},
                   {"waiters-channel", channel_waiters},
                   {"waiters-rate", rate_waiters},
                   {"waiters-limited", limited_waiters}}});
}
