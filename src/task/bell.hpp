#pragma once

#include <cstdint>

#include "platform/os.hpp"

namespace crewpool::detail {

// Where workers sleep that wait for any of several futures. There is one for the process, because
// whoever settles a future may not touch it afterwards to learn who was watching. It rings only for
// futures that are watched, and a sleeper that it wakes for nothing just looks again.
//
//   sleeper:  ticket = expect();  look;  sleep(ticket)
//   waker:    change what it looks at;   ring()
class Bell {
 public:
  // Both sides write the word, so either the ring finds the sleeper or the look finds the change.
  // The acquire pairs with the release in ring().
  static std::uint32_t expect() noexcept { return word.fetch_or(expected, acquire) | expected; }
  static void sleep(std::uint32_t ticket) noexcept { os::wait(word, ticket, never); }

  static void ring() noexcept {
    if ((word.fetch_add(one_ring, release) & expected) == 0) return;
    word.fetch_and(~expected, relaxed);  // whoever set it meanwhile is woken too
    os::wake(&word);
  }

 private:
  static constexpr std::uint32_t expected = 1;
  static constexpr std::uint32_t one_ring = 2;
  static inline constinit os::Word word{0};
};

}  // namespace crewpool::detail
