#include "task/slab_depot.hpp"

#include <bit>
#include <cstdint>
#include <mutex>
#include <new>

#include "platform/os.hpp"

namespace crewpool::detail {

// It lies behind its objects.
struct SlabDepot::Slab : Link {
  static std::size_t alignment(std::size_t object_size) noexcept {
    return std::bit_floor(slab_objects * object_size);
  }
  // Room for malloc's own header keeps neighbouring slabs back to back.
  static std::size_t offset(std::size_t object_size) noexcept {
    return alignment(object_size) - 2 * sizeof(void*) - sizeof(Slab);
  }

  static Slab* create(std::size_t object_size) {
    const std::size_t space = offset(object_size);
    void* start = os::allocate_aligned(space + sizeof(Slab), alignment(object_size));
    auto* slab = ::new (static_cast<std::byte*>(start) + space) Slab;
    slab->all = (1ULL << (space / object_size)) - 1;
    return slab;
  }
  void destroy(std::size_t object_size) noexcept {
    os::free_aligned(start(object_size), alignment(object_size));
  }

  std::byte* start(std::size_t object_size) noexcept {
    return reinterpret_cast<std::byte*>(this) - offset(object_size);
  }

  // A bit an object. While any is free, the slab is in a list.
  std::uint64_t all = 0;
  std::uint64_t free = 0;
};

std::size_t SlabDepot::take(std::size_t object_size, std::span<void*, slab_objects> out) {
  Slab* slab = nullptr;
  std::uint64_t free = 0;
  {
    const std::lock_guard lock(mutex_);
    // Partly used slabs first, so that the others can go.
    if (const Link& list = partly_free_.alone() ? wholly_free_ : partly_free_; !list.alone()) {
      slab = static_cast<Slab*>(list.previous());
      slab->unlink();
      free = std::exchange(slab->free, 0);
      if (free == slab->all) --wholly_free_count_;
    }
  }
  if (slab == nullptr) {
    slab = Slab::create(object_size);
    free = slab->all;
  }

  std::byte* const start = slab->start(object_size);
  const auto count = static_cast<std::size_t>(std::popcount(free));
  for (std::size_t place = count; free != 0; free &= free - 1) {
    out[--place] = start + object_size * static_cast<unsigned>(std::countr_zero(free));
  }
  return count;
}

void SlabDepot::give_back(std::size_t object_size, std::span<void* const> objects) noexcept {
  const std::size_t within_slab = Slab::alignment(object_size) - 1;
  const std::size_t slab_offset = Slab::offset(object_size);
  const std::uint64_t reciprocal = UINT32_MAX / object_size + 1;  // spares a division an object
  const auto place_of = [=](void* object) {
    return reinterpret_cast<std::uintptr_t>(object) & within_slab;
  };
  const auto slab_of = [=](void* object) {
    return std::launder(
        reinterpret_cast<Slab*>(static_cast<std::byte*>(object) - place_of(object) + slab_offset));
  };
  for (void* object : objects) prefetch_to_write(slab_of(object));  // not one by one under the lock

  Link surplus;
  {
    const std::lock_guard lock(mutex_);
    for (void* object : objects) {
      Slab& slab = *slab_of(object);
      if (slab.free == 0) partly_free_.push_back(slab);
      slab.free |= 1ULL << (place_of(object) * reciprocal >> 32U);
      if (slab.free != slab.all) continue;
      slab.unlink();
      const bool kept = wholly_free_count_ < empty_slabs_kept;
      (kept ? wholly_free_ : surplus).push_back(slab);
      if (kept) ++wholly_free_count_;
    }
  }
  while (!surplus.alone()) {
    auto* slab = static_cast<Slab*>(surplus.next());
    slab->unlink();
    slab->destroy(object_size);
  }
}

}  // namespace crewpool::detail
