#pragma once

// The addresses of a depot's slabs. It limits their number, and tells an object in one of them from
// one of the system's allocator, so that neither needs a header.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/assert.hpp"
#include "platform/thresholds.hpp"

namespace crewpool::detail {

// Not thread-safe.
class SlabIndex {
 public:
  bool is_full() const noexcept { return size_ == starts_.size(); }
  bool contains(std::uintptr_t start) const noexcept {
    return std::ranges::binary_search(std::span(starts_).first(size_), start);
  }

  void add(std::uintptr_t start) noexcept {
    CREWPOOL_ASSERT(!is_full());
    const auto rest = from(start, size_ + 1);
    std::ranges::copy_backward(rest.first(rest.size() - 1), rest.end());
    rest.front() = start;
    ++size_;
  }
  void remove(std::uintptr_t start) noexcept {
    const auto rest = from(start, size_);
    CREWPOOL_ASSERT(rest.front() == start);
    std::ranges::copy(rest.subspan(1), rest.begin());
    --size_;
  }

 private:
  // The places from that of `start` up to `end`.
  std::span<std::uintptr_t> from(std::uintptr_t start, std::size_t end) noexcept {
    const auto used = std::span(starts_).first(size_);
    const auto place = std::ranges::lower_bound(used, start) - used.begin();
    return std::span(starts_).first(end).subspan(static_cast<std::size_t>(place));
  }

  std::size_t size_ = 0;
  std::array<std::uintptr_t, most_slabs> starts_{};  // sorted
};

}  // namespace crewpool::detail
