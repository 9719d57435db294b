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
#include "platform/slab_index.hpp"
#include "platform/thresholds.hpp"

namespace crewpool::detail {

// Thread-safe.
class alignas(false_sharing_range) SlabDepot {
 public:
  static constexpr std::size_t slab_objects = objects_in_slab;

  // Each call on a depot must pass the same size and the same index, which the depot then guards.
  // With no index, its slabs have no limit.

  // Writes the free objects of one slab to `out`, lowest address last, and returns how many. At the
  // limit they come from the system's allocator. Throws std::bad_alloc.
  std::size_t take(std::size_t object_size, std::span<void*, slab_objects> out,
                   SlabIndex* index = nullptr);
  // At most twice slab_objects at a time.
  void give_back(std::size_t object_size, std::span<void* const> objects,
                 SlabIndex* index = nullptr) noexcept;

  // Held across fork(), so that the child finds it in one piece.
  void lock() noexcept CREWPOOL_NO_THREAD_SAFETY_ANALYSIS { mutex_.lock(); }
  void unlock() noexcept CREWPOOL_NO_THREAD_SAFETY_ANALYSIS { mutex_.unlock(); }
  void reset_lock() noexcept { std::construct_at(&mutex_); }  // the child has nobody to wake

 private:
  struct Slab;

  Slab* add_slab(std::size_t object_size, SlabIndex* index) CREWPOOL_REQUIRES(mutex_);

  Mutex mutex_;  // guards the slabs too
  Link partly_free_ CREWPOOL_GUARDED_BY(mutex_);
  Link wholly_free_ CREWPOOL_GUARDED_BY(mutex_);
  std::size_t wholly_free_count_ CREWPOOL_GUARDED_BY(mutex_) = 0;
  bool has_reached_limit_ CREWPOOL_GUARDED_BY(mutex_) = false;  // so not every object is in a slab
};

}  // namespace crewpool::detail
