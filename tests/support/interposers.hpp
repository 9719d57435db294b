#pragma once

// A program that links `test_interposers` has its own operator new, posix_memalign, mmap,
// pthread_create and wall clock, under the sanitizers too. They pass each call on until told
// otherwise. Linux only.

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace crewpool::test {

// How often the calling thread has asked the heap for memory.
std::size_t allocations();

enum class Resource : unsigned { heap = 1, pages = 2, memory = heap | pages, threads = 4, all = 7 };

// While it lives, the process is granted so many requests, then refused so many, then granted the
// rest. One at a time.
class Shortage {
 public:
  static constexpr std::int64_t lasting = INT32_MAX;

  explicit Shortage(Resource resource, std::int64_t granted = 0, std::int64_t refused = lasting);
  ~Shortage();
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;

  // Whether the latest one has refused a request.
  static bool struck();
};

// Holds all of the library's spare small objects, so that the next of each size needs the heap.
class Hoard {
 public:
  Hoard();
  ~Hoard();
  Hoard(const Hoard&) = delete;
  Hoard& operator=(const Hoard&) = delete;

 private:
  struct Held;
  template <class Slabs>
  static Held* take_all();
  template <class Slabs>
  static void give_back(Held* next);

  Held* ordinary_;
  Held* bulk_;
};

// Sets the wall clock for this process alone. As in the kernel, futex waits that end at a time on
// that clock follow the step, and no others do.
void step_wall_clock(std::chrono::seconds by);

}  // namespace crewpool::test
