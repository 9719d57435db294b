#pragma once

#include <bit>
#include <cstdint>
#include <optional>

namespace crewpool::cron {

// The values that one field allows, a bit each. Every argument must lie in 0-63.
class ValueSet {
 public:
  void insert(int value) { bits_ |= std::uint64_t{1} << value; }

  bool empty() const { return bits_ == 0; }
  bool contains(int value) const { return (bits_ >> value & 1) != 0; }

  // The least value. The set must not be empty.
  int first() const { return std::countr_zero(bits_); }

  // The least value that is not below `value`.
  std::optional<int> first_from(int value) const {
    const std::uint64_t rest = bits_ >> value;
    if (rest == 0) return std::nullopt;
    return value + std::countr_zero(rest);
  }

  void operator|=(ValueSet other) { bits_ |= other.bits_; }
  void operator&=(ValueSet other) { bits_ &= other.bits_; }

 private:
  std::uint64_t bits_ = 0;
};

}  // namespace crewpool::cron
