#pragma once

// How a run fails: a broken promise or a hang ends the process, and names the round's seed.

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

namespace crewpool::stress {

[[noreturn]] void fail(const char* promise);

inline void expect(bool kept, const char* promise) {
  if (!kept) fail(promise);
}

// Polls, so that waiting adds no ordering that could hide a race. The watchdog bounds it.
template <class Condition>
void await(Condition holds) {
  while (!holds()) std::this_thread::sleep_for(std::chrono::microseconds(20));
}

// Fails the run if it is not destroyed in time.
class Watchdog {
 public:
  explicit Watchdog(std::uint64_t seed);
  ~Watchdog();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool finished_ = false;
  std::thread thread_;
};

}  // namespace crewpool::stress
