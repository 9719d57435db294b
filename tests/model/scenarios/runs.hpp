#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "scenarios/support.hpp"

namespace scenarios {

// Each task adds to its own element, so a task that ran twice shows, as does one that races.
template <std::size_t count>
struct Runs {
  std::array<int, count> of{};
  Count done;

  Task task(std::size_t index) {
    return [this, index, one = capture()] {
      of[index] += *one;
      done.add();
    };
  }
  // Awaits each before the next, which may then find its worker at any point on the way to sleep.
  void one_by_one(ThreadPool& pool) {
    for (std::uint32_t i = 0; i < count; ++i) {
      pool.execute(task(i));
      done.await(i + 1);
      dawdle();
    }
  }
  bool all_once() const { return std::ranges::count(of, 1) == count; }
};

// False if the pool refused it.
inline bool offered(ThreadPool& pool, Task task) {
  try {
    pool.execute(std::move(task));
    return true;
  } catch (const Rejected&) {
    return false;
  }
}

}  // namespace scenarios
