#pragma once

// What the tests order their events with. Every wait here gives up after `patience` and fails the
// test. Declare these objects before the pool whose tasks use them, so that they outlive it.

#include <crewpool/crewpool.hpp>

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#ifdef __has_feature
#define CREWPOOL_HAS_FEATURE(name) __has_feature(name)
#else
#define CREWPOOL_HAS_FEATURE(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    CREWPOOL_HAS_FEATURE(address_sanitizer) || CREWPOOL_HAS_FEATURE(thread_sanitizer)
#define CREWPOOL_SANITIZED
#endif

namespace crewpool::test {

// Only a test that fails ever waits this long.
inline constexpr std::chrono::seconds patience{30};

// For a test of thousands of threads or frames, which a sanitizer or an emulator cannot afford.
constexpr std::size_t scaled_down(std::size_t size) {
#if defined(CREWPOOL_SANITIZED) || defined(CREWPOOL_EMULATED) || !defined(__linux__)
  return size / 20;
#else
  return size;
#endif
}

// False where the portable back end is in use, on Linux too.
bool has_linux_back_end();

// Holds the threads that pass() it until it is opened.
class Gate {
 public:
  void pass();
  void open();
  // Waits until `count` threads have arrived, whether or not they are through.
  void await_arrivals(std::size_t count = 1);
  // A task that passes this gate.
  auto blocker() {
    return [this] { pass(); };
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t arrivals_ = 0;
  bool open_ = false;
};

// Holds threads until there are enough, again and again. It spins, so that they leave together.
class Meeting {
 public:
  explicit Meeting(std::size_t threads) : threads_(threads) {}
  void attend();

 private:
  const std::size_t threads_;
  std::atomic<std::size_t> arrivals_{0};
};

using Strings = std::vector<std::string>;

// What happened, in order, on any number of threads.
class Log {
 public:
  void add(std::string entry);
  Strings entries() const;
  // The entries, once there are at least `count`.
  Strings await(std::size_t count) const;
  // The entries with a blank between them.
  std::string text() const;

  // A task that adds `entry`.
  std::function<void()> adder(std::string entry);
  // An `on_error` that adds each exception's message.
  std::function<void(std::exception_ptr)> error_handler();

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  Strings entries_;
};

// Tells when another thread has gone to sleep, where the system shows that.
class Sleeper {
 public:
  // On that thread, just before the call that blocks.
  void enrol();
  void await_sleep() const;

 private:
  std::atomic<long> thread_id_{0};
};

// Makes a call that may block on a thread of its own. The constructor returns once the call has
// returned or, where the system shows it, has gone to sleep.
class Background {
 public:
  explicit Background(std::function<void()> call);
  bool returned() const { return returned_; }
  void join() { thread_.join(); }

 private:
  std::atomic<long> thread_id_{0};
  std::atomic<bool> returned_{false};
  std::jthread thread_;
};

// A custom queue that throws std::runtime_error("queue") at every task.
struct RefusingQueue final : TaskQueue {
  void push(QueuedTask) override { throw std::runtime_error("queue"); }
  QueuedTask pop() noexcept override { return {}; }
  std::vector<QueuedTask> remove_withdrawn() override { return {}; }
};

// A capture that calls `last_words` when its last copy is destroyed.
std::shared_ptr<void> on_destruction(std::function<void()> last_words);

// Polls for what has no event to wait on, such as a thread retiring.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);
// Returns once the steady clock has moved on by more than `span`.
void let_pass(std::chrono::nanoseconds span);
void await_stop(const std::stop_token& token);

// A task that throws std::runtime_error.
std::function<void()> thrower(std::string message);
// "none" for a null pointer.
std::string message_of(const std::exception_ptr& error);
testing::AssertionResult contains(std::string_view text, std::string_view part);

// Whether `call` throws an Error whose message holds `part`.
template <class Error>
testing::AssertionResult throws(const std::function<void()>& call, std::string_view part = "") {
  try {
    call();
  } catch (const Error& error) {
    return contains(error.what(), part);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

// Returns once `count` more tasks are running and held at `gate`, which must be unused.
void occupy(ThreadPool& pool, Gate& gate, std::size_t count = 1);
// Offers tasks that block at `gate` until one is refused, and returns how many were admitted.
std::size_t fill(ThreadPool& pool, Gate& gate);
// Whether the pool comes to have exactly `count` threads.
[[nodiscard]] bool settles_at(const ThreadPool& pool, std::size_t count);

}  // namespace crewpool::test
