#pragma once

// Small objects of one size, cut from slabs of up to 64. A slab is aligned to its size, so an
// object needs no header to find it, and one of 64 bytes has a cache line to itself.
//
// A general allocator hands back freed objects in the order of their freeing, which over time
// scatters a million timers across memory, and each then costs a cache miss. A slab hands its
// objects out in address order however they came back, and is freed once they all have, unless
// few empty ones are in stock.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/link.hpp>

#include <cstddef>
#include <memory>
#include <span>

#include "platform/mutex.hpp"
#include "task/thresholds.hpp"

namespace crewpool::detail {

// Thread-safe.
class alignas(false_sharing_range) SlabDepot {
 public:
  static constexpr std::size_t slab_objects = objects_in_slab;

  // Writes the free objects of one slab to `out`, lowest address last, and returns how many.
  // Throws std::bad_alloc.
  std::size_t take(std::size_t object_size, std::span<void*, slab_objects> out);
  void give_back(std::size_t object_size, std::span<void* const> objects) noexcept;

  // Held across fork(), so that the child finds it in one piece.
  void lock() noexcept { mutex_.lock(); }
  void unlock() noexcept { mutex_.unlock(); }
  void reset_lock() noexcept { std::construct_at(&mutex_); }  // the child has nobody to wake

 private:
  struct Slab;

  Mutex mutex_;  // guards the rest, and the slabs
  Link partly_free_;
  Link wholly_free_;
  std::size_t wholly_free_count_ = 0;
};

}  // namespace crewpool::detail
