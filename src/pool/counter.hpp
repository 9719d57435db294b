#pragma once

#include <crewpool/platform/atomic.hpp>

#include <cstdint>

namespace crewpool::detail {

// A count that one thread adds to and any thread reads, so adding needs no atomic operation.
class Counter {
 public:
  void add(std::uint64_t amount = 1) noexcept { count_.store(read() + amount, relaxed); }
  // Relaxed: a worker goes idle after it counts, so the queue's head orders a reading at rest.
  std::uint64_t read() const noexcept { return count_.load(relaxed); }

 private:
  Atomic<std::uint64_t> count_{0};
};

}  // namespace crewpool::detail
