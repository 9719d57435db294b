#pragma once

// Where an object was made: in which copy of the library, and after how many forks. A fork leaves
// an object's threads behind. Another static copy has thread-locals of its own, so there the
// object's tasks would lose their context, and its waits could hang.
//
// One byte says both. Each copy starts from a number of its own, and each fork adds one.

#include <crewpool/platform/export.hpp>

#include <cstdint>

namespace crewpool::detail {

// Not inline: a shared build's optional libraries would each get a copy that no fork advances.
class Origin {
 public:
  static std::uint8_t current() noexcept { return now; }
  static std::uint8_t of_this_copy() noexcept { return first; }
  // Whether a fork has come since. Ends the process if `origin` is that of another copy.
  static bool is_inherited(std::uint8_t origin) noexcept {
    if (origin == now) [[likely]] {
      return false;
    }
    require_this_copy(origin);
    return true;
  }
  [[gnu::cold]] CREWPOOL_API static void require_this_copy(std::uint8_t origin) noexcept;

  // Before main(), with a number that no other copy has.
  static void number_this_copy(unsigned number) noexcept;
  // In the child of a fork, while it has one thread.
  static void count_fork() noexcept { ++now; }

 private:
  static std::uint8_t first;
  CREWPOOL_API static std::uint8_t now;
  static bool is_numbered;
};

}  // namespace crewpool::detail
