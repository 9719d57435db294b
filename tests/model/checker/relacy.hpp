#pragma once

// What the checker takes from Relacy: threads as fibers, their happens-before clocks, and the
// choice of which store a load may see. Relacy's headers redefine much of the standard library, so
// only relacy.cpp includes them.

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace model::relacy {

inline constexpr unsigned most_threads = 10;

// Each execution calls `begin`, then `thread(0)`. Any other thread is entered when first switched
// to. The first call of `thread` to return ends the execution, and every switch_to() then returns.
void simulate(std::uint64_t executions, void (*begin)(), void (*thread)(unsigned));
void switch_to(unsigned thread);

// For each thread, the time of its last operation that happens before the caller's next.
const std::size_t* clock();
struct Moment {
  unsigned thread;
  std::size_t time;
};
Moment last_operation();
// Whether it happens before the caller's next operation.
bool has_happened(Moment moment);
// What `earlier` has done so far happens before what `later` does next.
void order(unsigned earlier, unsigned later);

// The recent stores to one atomic. It lasts until the execution ends.
struct History;
History* begin_history(std::uint64_t value);

std::uint64_t load(History& history, std::memory_order order);
std::uint64_t load_latest(History& history, std::memory_order order);
void store(History& history, std::uint64_t value, std::memory_order order);
// Reads the latest value and replaces it, as one operation.
void replace(History& history, std::uint64_t value, std::memory_order order);
// As if the relaxed load at that moment had seen the latest value.
void mark_latest_seen(History& history, Moment load);

}  // namespace model::relacy
