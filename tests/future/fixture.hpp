#pragma once

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "support/support.hpp"

namespace crewpool::test {

using namespace std::chrono_literals;

// Steps in a chain. Either number would overflow the stack if each step took a frame.
#if defined(CREWPOOL_SANITIZED) || defined(CREWPOOL_EMULATED)
inline constexpr int very_many = 60'000;
#else
inline constexpr int very_many = 1'000'000;
#endif

inline std::exception_ptr error(const char* message) {
  return std::make_exception_ptr(std::runtime_error(message));
}

template <class T = int>
Future<T> failed_future(const char* message) {
  Promise<T> promise;
  promise.set_exception(error(message));
  return promise.get_future();
}

template <class T = void>
Future<T> cancelled_future() {
  Promise<T> promise;
  promise.cancel();
  return promise.get_future();
}

// The message of what a future throws, or "cancelled", "rejected", "timed out" or "value".
template <class T>
std::string fate_of(Future<T>&& future) try {
  future.get();
  return "value";
} catch (const Cancelled&) {
  return "cancelled";
} catch (const Rejected&) {
  return "rejected";
} catch (const TimedOut&) {
  return "timed out";
} catch (const std::exception& thrown) {
  return thrown.what();
}

// A pool of one thread, where a wait that does not run its own task hangs. An error that reaches
// on_error fails the test, unless the test asks for reported().
class Composition : public testing::Test {
 protected:
  void TearDown() override {
    pool.close();
    EXPECT_EQ(errors_.entries().size(), errors_expected_) << errors_.text();
  }

  PoolOptions options(std::size_t threads) {
    return {.core_threads = threads, .on_error = errors_.error_handler()};
  }

  // The decorator logs each wrapping and each run.
  PoolOptions decorated_options() {
    PoolOptions result = options(1);
    result.decorator = [this](Task task) -> Task {
      log.add("wrap:" + user_name());
      return [this, task = std::move(task)]() mutable {
        log.add("run:" + user_name());
        task();
      };
    };
    return result;
  }

  std::string reported() {
    pool.wait_idle();
    errors_expected_ = errors_.entries().size();
    return errors_.text();
  }

  std::string user_name() const { return user.get() != nullptr ? *user.get() : "nobody"; }

  // A task that holds at the gate once it is asked to stop, and then logs "stopped".
  auto slow_to_stop() {
    return [this](const std::stop_token& token) {
      started.open();
      await_stop(token);
      gate.pass();
      log.add("stopped");
      return 0;
    };
  }

  // Calls `wait` on the pool's worker, and `release` here once that has gone to sleep.
  template <class Wait, class Release>
  auto wake_worker(Wait wait, Release release) {
    Sleeper worker;
    auto result = pool.submit([&] {
      worker.enrol();
      return wait();
    });
    worker.await_sleep();
    release();
    return result.get();
  }

 private:
  Log errors_;
  std::size_t errors_expected_ = 0;

 protected:
  Log log;
  Gate gate;
  Gate started;
  ContextLocal<std::string> user;
  ManualClock clock;
  ThreadPool pool{options(1)};
};

}  // namespace crewpool::test
