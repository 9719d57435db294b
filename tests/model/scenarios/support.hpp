#pragma once

// What scenarios are written with. Work that is lost shows as a deadlock. Data is plain, so that a
// missing ordering shows as a data race, and the signals below order nothing, so as to hide none.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "checker/report.hpp"
#include "checker/scenario.hpp"
#include "checker/threads.hpp"
#include "platform/os.hpp"

// Further arguments set fields of model::Scenario.
#define SCENARIO(function, ...)                                                  \
  void function();                                                               \
  const bool function##_added =                                                  \
      model::add_scenario({.name = #function, .body = (function), __VA_ARGS__}); \
  void function()
#define CHECK(condition) ((condition) ? void() : model::fail("check failed: " #condition))

namespace scenarios {

using namespace crewpool;
using namespace std::chrono_literals;
using detail::Atomic;
using detail::relaxed;

// Joined when destroyed.
class Thread {
 public:
  explicit Thread(std::function<void()> body);
  ~Thread();
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

 private:
  std::unique_ptr<detail::os::Thread> thread_;
};

// Runs the two on different threads, and returns after both.
void at_once(const std::function<void()>& first, const std::function<void()>& second);

// A count to wait for, which orders nothing.
class Count {
 public:
  void add();
  void await(std::uint32_t count = 1) const;
  std::uint32_t read() const;

 private:
  detail::os::Word count_{0};
};

// Plain data that a task owns, so that its move, use and destruction must all be in order.
using Capture = std::unique_ptr<int>;
inline Capture capture() { return std::make_unique<int>(1); }

// A task that holds its worker until the gate opens.
struct Gate {
  Count entered;
  Count opened;

  void pass() {
    entered.add();
    opened.await();
  }
};

// Lets up to `most` pass, by the checker's choice. With enough, all other threads fall asleep.
void dawdle(std::chrono::microseconds most = 400us);

}  // namespace scenarios
