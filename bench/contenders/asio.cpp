#include <cstddef>
#include <deque>
#include <future>
#include <utility>  // Boost 1.74's awaitable.hpp needs it and does not include it.
#include <vector>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include "workloads/composition.hpp"
#include "workloads/pool.hpp"
#include "workloads/pool_features.hpp"
#include "workloads/timers.hpp"

namespace {

namespace asio = boost::asio;
using bench::Clock;

// Naming the executor everywhere spares Asio the cost of its type-erased default.
using Executor = asio::thread_pool::executor_type;

// Asio asks for defer(), not post(), where the new work continues the current handler.
template <class F>
asio::awaitable<void, Executor> hopper(Executor executor, std::size_t times, F after_hop) {
  for (std::size_t i = 0; i < times; ++i) {
    co_await asio::defer(executor, asio::use_awaitable_t<Executor>());
    after_hop();
  }
}

class Pool {
 public:
  class Serial {
   public:
    explicit Serial(Pool& pool) : strand_(pool.threads_.get_executor()) {}

    template <class F>
    void execute(F task) {
      asio::post(strand_, std::move(task));
    }

   private:
    asio::strand<Executor> strand_;
  };

  explicit Pool(std::size_t workers) : threads_(workers) {}

  template <class F>
  void execute(F task) {
    asio::post(threads_, std::move(task));
  }

  template <class F>
  void spawn(F task) {
    asio::defer(threads_, std::move(task));
  }

  template <class F>
  auto submit(F task) {
    return asio::post(threads_, std::packaged_task<decltype(task())()>(std::move(task)));
  }

  template <class F>
  void hop(std::size_t coroutines, std::size_t times, F after_hop) {
    const Executor executor = threads_.get_executor();
    std::vector<std::future<void>> ends(coroutines);
    for (auto& end : ends)
      end = asio::co_spawn(executor, hopper(executor, times, after_hop), asio::use_future);
    for (auto& end : ends) end.get();
  }

 private:
  asio::thread_pool threads_;
};

class Timers {
  using SteadyTimer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;

 public:
  class Timer {
   public:
    template <class F>
    Timer(Timers& timers, Clock::duration delay, F task)
        : timer_(timers.threads_.get_executor(), delay) {
      wait(std::move(task));
    }

    bool cancel() { return timer_.cancel() == 1; }

    template <class F>
    bool reset(Clock::duration delay, F task) {
      const bool was_pending = timer_.expires_after(delay) == 1;
      wait(std::move(task));
      return was_pending;
    }

   private:
    template <class F>
    void wait(F task) {
      timer_.async_wait([task = std::move(task)](boost::system::error_code cancelled) mutable {
        if (!cancelled) task();
      });
    }

    SteadyTimer timer_;
  };

  using Alarm = Timer;  // Destroying it would cancel it.

  explicit Timers(std::size_t workers) : threads_(workers) {}

  ~Timers() {
    threads_.stop();
    threads_.join();
  }

  template <class F>
  void repeat(Clock::duration initial, Clock::duration period, F task) {
    arm(repeating_.emplace_back(threads_.get_executor(), initial), period, task);
  }

 private:
  template <class F>
  static void arm(SteadyTimer& timer, Clock::duration period, F task) {
    timer.async_wait([&timer, period, task](boost::system::error_code cancelled) mutable {
      if (cancelled) return;
      task();
      timer.expires_at(timer.expiry() + period);
      arm(timer, period, task);
    });
  }

  asio::thread_pool threads_;
  std::deque<SteadyTimer> repeating_;
};

}  // namespace

int main(int argc, char** argv) {
  return bench::contender_main(
      argc, argv,
      {bench::pool_rows<Pool>(), bench::lifecycle_row<Pool>(), bench::timer_rows<Timers>(),
       bench::serial_row<Pool>(), bench::coroutine_row<Pool>()});
}
