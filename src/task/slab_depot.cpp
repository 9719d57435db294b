#include "task/slab_depot.hpp"

#include <bit>
#include <cstdint>
#include <mutex>
#include <new>

namespace crewpool::detail {

struct SlabDepot::Slab : Link {
  static constexpr std::uint64_t all = ~std::uint64_t{0};

  struct Header {
    Slab* slab;
  };

  static Slab* create(std::size_t object_size) {
    const std::size_t stride = header_size + object_size;
    auto* slab = ::new (::operator new(first_object + slab_objects * stride)) Slab;
    slab->stride = static_cast<std::uint32_t>(stride);
    for (unsigned i = 0; i < slab_objects; ++i) ::new (slab->object(i) - header_size) Header{slab};
    return slab;
  }

  static Slab& of(void* object) noexcept {
    return *std::launder(reinterpret_cast<Header*>(static_cast<std::byte*>(object) - header_size))
                ->slab;
  }

  std::byte* object(unsigned index) noexcept {
    return reinterpret_cast<std::byte*>(this) + first_object + std::size_t{index} * stride;
  }
  std::uint64_t bit_of(void* member) noexcept {
    return 1ULL << (static_cast<std::uint32_t>(static_cast<std::byte*>(member) - object(0)) /
                    stride);
  }

  static constexpr std::size_t first_object = 48;

  std::uint64_t free = 0;  // a bit an object; while any is set, the slab is in a list
  std::uint32_t stride = 0;
};

std::size_t SlabDepot::take(std::size_t object_size, std::span<void*, slab_objects> out) {
  static_assert(sizeof(Slab) + header_size <= Slab::first_object);
  Slab* slab = nullptr;
  std::uint64_t free = Slab::all;
  {
    const std::lock_guard lock(mutex_);
    // Partly used slabs first, so that the others can go.
    if (const Link& list = partly_free_.alone() ? wholly_free_ : partly_free_; !list.alone()) {
      slab = static_cast<Slab*>(list.previous());
      slab->unlink();
      free = std::exchange(slab->free, 0);
      if (free == Slab::all) --wholly_free_count_;
    }
  }
  if (slab == nullptr) slab = Slab::create(object_size);

  const auto count = static_cast<std::size_t>(std::popcount(free));
  for (std::size_t place = count; free != 0; free &= free - 1) {
    out[--place] = slab->object(static_cast<unsigned>(std::countr_zero(free)));
  }
  return count;
}

void SlabDepot::give_back(std::span<void* const> objects) noexcept {
  constexpr std::size_t most_kept = 32;
  Link surplus;
  {
    const std::lock_guard lock(mutex_);
    for (void* object : objects) {
      Slab& slab = Slab::of(object);
      if (slab.free == 0) partly_free_.push_back(slab);
      slab.free |= slab.bit_of(object);
      if (slab.free != Slab::all) continue;
      slab.unlink();
      const bool kept = wholly_free_count_ < most_kept;
      (kept ? wholly_free_ : surplus).push_back(slab);
      if (kept) ++wholly_free_count_;
    }
  }
  while (!surplus.alone()) {
    auto* slab = static_cast<Slab*>(surplus.next());
    slab->unlink();
    ::operator delete(slab);
  }
}

}  // namespace crewpool::detail
