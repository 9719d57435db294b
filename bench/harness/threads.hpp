// Puts producers and workers in place before the clock starts.
#pragma once

#include <cstddef>
#include <latch>
#include <memory>
#include <thread>
#include <vector>

#include "harness/measure.hpp"

namespace bench {

// The thread count of every row that names no other.
inline constexpr std::size_t default_workers = 2;

// Runs produce(index) on that many threads at once, the caller among them. Returns when all have
// finished, with a stopwatch that started when they did.
template <class F>
Stopwatch run_producers(std::size_t producers, F produce) {
  std::latch start(1);
  std::vector<std::jthread> others;
  for (std::size_t index = 1; index < producers; ++index) {
    others.emplace_back([&start, produce, index] {
      start.wait();
      produce(index);
    });
  }
  const Stopwatch stopwatch;
  start.count_down();
  produce(0);
  return stopwatch;
}

// Keeps that many workers blocked for as long as it lives.
class HeldWorkers {
 public:
  template <class Pool>
  HeldWorkers(Pool& pool, std::size_t workers) {
    const auto arrived = std::make_shared<std::latch>(workers);
    for (std::size_t i = 0; i < workers; ++i) {
      pool.execute([arrived, released = released_] {
        arrived->count_down();
        released->wait();
      });
    }
    arrived->wait();
  }
  HeldWorkers(const HeldWorkers&) = delete;
  HeldWorkers& operator=(const HeldWorkers&) = delete;
  ~HeldWorkers() { released_->count_down(); }

 private:
  std::shared_ptr<std::latch> released_ = std::make_shared<std::latch>(1);
};

// A pool that has shown that it really runs the number of workers it was asked for. Aligned,
// to keep it apart from what the producer writes on the same stack.
template <class Pool>
class alignas(sharing_distance) Staffed : public Pool {
 public:
  explicit Staffed(std::size_t workers = default_workers) : Pool(workers) {
    const HeldWorkers roll_call(*this, workers);
  }
};

}  // namespace bench
