#pragma once

#include <bitset>
#include <cstddef>

namespace crewpool::cron {

// The years that a year field allows.
class YearSet {
 public:
  static constexpr int earliest = 1970;
  static constexpr int latest = 2199;

  // The year must lie between those two.
  void insert(int year) { bits_.set(index_of(year)); }

  bool contains(int year) const {
    return year >= earliest && year <= latest && bits_[index_of(year)];
  }

 private:
  static std::size_t index_of(int year) { return static_cast<std::size_t>(year - earliest); }

  std::bitset<latest - earliest + 1> bits_;
};

}  // namespace crewpool::cron
