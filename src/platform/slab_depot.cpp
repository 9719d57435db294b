#include "platform/slab_depot.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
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

namespace {

std::uintptr_t address_of(const void* object) noexcept {
  return reinterpret_cast<std::uintptr_t>(object);
}

std::size_t take_from_system(std::size_t object_size, std::span<void*> out) {
  out.front() = ::operator new(object_size);
  std::size_t count = 1;
  for (; count < out.size(); ++count) {
    out[count] = ::operator new(object_size, std::nothrow);
    if (out[count] == nullptr) break;
  }
  std::ranges::reverse(out.first(count));
  return count;
}

}  // namespace

// Releases the mutex meanwhile. Null at the limit.
SlabDepot::Slab* SlabDepot::add_slab(std::size_t object_size, SlabIndex* index) {
  const auto is_at_limit = [index] { return index != nullptr && index->is_full(); };
  if (!is_at_limit()) {
    Slab* slab = nullptr;
    {
      const Unlocked unlocked(mutex_);
      slab = Slab::create(object_size);
    }
    if (!is_at_limit()) {
      if (index != nullptr) index->add(address_of(slab->start(object_size)));
      return slab;
    }
    const Unlocked unlocked(mutex_);
    slab->destroy(object_size);
  }
  has_reached_limit_ = true;
  return nullptr;
}

std::size_t SlabDepot::take(std::size_t object_size, std::span<void*, slab_objects> out,
                            SlabIndex* index) {
  Slab* slab = nullptr;
  std::uint64_t free = 0;
  {
    const MutexLock lock(mutex_);
    // Partly used slabs first, so that the others can go.
    if (const Link& list = partly_free_.alone() ? wholly_free_ : partly_free_; !list.alone()) {
      slab = static_cast<Slab*>(list.previous());
      slab->unlink();
      free = std::exchange(slab->free, 0);
      if (free == slab->all) --wholly_free_count_;
    } else {
      slab = add_slab(object_size, index);
      if (slab != nullptr) free = slab->all;
    }
  }
  if (slab == nullptr) return take_from_system(object_size, out);

  std::byte* const start = slab->start(object_size);
  const auto count = static_cast<std::size_t>(std::popcount(free));
  for (std::size_t place = count; free != 0; free &= free - 1) {
    out[--place] = start + object_size * static_cast<unsigned>(std::countr_zero(free));
  }
  return count;
}

void SlabDepot::give_back(std::size_t object_size, std::span<void* const> objects,
                          SlabIndex* index) noexcept {
  const std::size_t within_slab = Slab::alignment(object_size) - 1;
  const std::size_t slab_offset = Slab::offset(object_size);
  const std::uint64_t reciprocal = UINT32_MAX / object_size + 1;  // spares a division an object
  const auto place_of = [=](void* object) { return address_of(object) & within_slab; };
  const auto start_of = [=](void* object) { return address_of(object) & ~within_slab; };
  for (void* object : objects) {  // not one by one under the lock
    prefetch_to_write(std::bit_cast<const void*>(start_of(object) + slab_offset));
  }

  // Another allocator may put an object in the few bytes that follow a slab.
  const auto is_in_slab = [&](void* object) {
    return place_of(object) < slab_offset && index != nullptr && index->contains(start_of(object));
  };

  Link surplus;
  std::array<void*, 2 * slab_objects> of_system;
  std::size_t of_system_count = 0;
  CREWPOOL_ASSERT(objects.size() <= of_system.size());
  {
    const MutexLock lock(mutex_);
    for (void* object : objects) {
      if (has_reached_limit_ && !is_in_slab(object)) {
        of_system[of_system_count++] = object;
        continue;
      }
      Slab& slab = *std::launder(reinterpret_cast<Slab*>(static_cast<std::byte*>(object) -
                                                         place_of(object) + slab_offset));
      const std::uint64_t bit = 1ULL << (place_of(object) * reciprocal >> 32U);
      CREWPOOL_ASSERT((slab.all & ~slab.free & bit) != 0);
      if (slab.free == 0) partly_free_.push_back(slab);
      slab.free |= bit;
      if (slab.free != slab.all) continue;
      slab.unlink();
      if (wholly_free_count_ < empty_slabs_kept) {
        wholly_free_.push_back(slab);
        ++wholly_free_count_;
      } else {
        surplus.push_back(slab);
        if (index != nullptr) index->remove(start_of(object));
      }
    }
  }
  for (void* object : std::span(of_system).first(of_system_count)) ::operator delete(object);
  while (!surplus.alone()) {
    auto* slab = static_cast<Slab*>(surplus.next());
    slab->unlink();
    slab->destroy(object_size);
  }
}

}  // namespace crewpool::detail
