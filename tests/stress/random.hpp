#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace crewpool::stress {

// SplitMix64: one word, so that every task can carry its own.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31U);
  }

  Random split() { return Random(next()); }
  std::size_t below(std::size_t bound) { return next() % bound; }
  bool one_in(std::size_t chances) { return below(chances) == 0; }
  std::chrono::microseconds moment() { return std::chrono::microseconds(1 + below(200)); }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace crewpool::stress
