// Counts finished tasks without disturbing them.
//
// A shared counter or latch would cost more than the pools under test. So each thread counts on a
// cache line of its own, and the waiter sleeps between a handful of looks at the total.
#pragma once

#include <atomic>
#include <cstdint>

#include "harness/measure.hpp"

namespace bench::tally {

struct alignas(sharing_distance) Counter {
  std::atomic<std::uint64_t> value{0};
};

Counter* new_counter();

inline void add(std::uint64_t tasks = 1) {
  static constinit thread_local Counter* mine = nullptr;
  if (mine == nullptr) mine = new_counter();
  // This thread is the only writer. The release pairs with the acquire in await().
  mine->value.store(mine->value.load(std::memory_order_relaxed) + tasks, std::memory_order_release);
}

// Sleeps until `tasks` more have been counted than earlier calls awaited; throws on a surplus.
// Only the main thread may call it.
void await(std::uint64_t tasks);

}  // namespace bench::tally
