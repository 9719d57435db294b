// Tasks are often allocated on one thread and freed on another, which general allocators do slowly.
// So each thread has a magazine of spare objects for each size, and trades up to half of it at a
// time with a shared depot (after Bonwick and Adams, "Magazines and Vmem").
//
// One live object keeps its whole slab from every other use. So the slabs of each size are limited,
// and beyond them objects come from the system's allocator. Timers have depots of their own with no
// limit, since a million pending is their usual load.

#include <crewpool/platform/override.hpp>
#include <crewpool/platform/recycler.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "platform/os.hpp"
#include "platform/sanitizer.hpp"
#include "platform/slab_depot.hpp"
#include "platform/spin.hpp"
#include "platform/thresholds.hpp"

namespace crewpool::detail {
namespace {

// A type's size is a multiple of its alignment, so objects that lie back to back are aligned.
constexpr std::size_t sizes = (largest_recycled + 7) / 8 + 1;
constexpr std::size_t classes = 2 * sizes;
constexpr std::size_t class_of(std::size_t size, Slabs slabs) {
  return (size + 7) / 8 + (slabs == Slabs::limited ? 0 : sizes);
}
constexpr std::size_t size_of(std::size_t size_class) { return size_class % sizes * 8; }
constexpr std::size_t half_magazine = SlabDepot::slab_objects;

// Never destroyed, so that they still work while other statics are. The indexes lie apart, as
// zeroes that take no memory until they are used.
constinit std::array<SlabDepot, classes> depots;
constinit std::array<SlabIndex, sizes> slab_indexes;
static_assert(std::is_trivially_destructible_v<SlabDepot>);

SlabIndex* index_of(std::size_t size_class) noexcept {
  return size_class < sizes ? &slab_indexes[size_class] : nullptr;
}

void give_back(std::size_t size_class, std::span<void* const> objects) noexcept {
  depots[size_class].give_back(size_of(size_class), objects, index_of(size_class));
}

// Before the program registers handlers of its own, so that fork() takes these locks last and frees
// them first.
[[gnu::constructor(101)]] void guard_depots_across_forks() {
  os::around_forks({.before = [] { std::ranges::for_each(depots, &SlabDepot::lock); },
                    .in_parent = [] { std::ranges::for_each(depots, &SlabDepot::unlock); },
                    .in_child = [] { std::ranges::for_each(depots, &SlabDepot::reset_lock); }});
}

// Pointers rather than a linked list: the spares lie in other caches, and are best not touched.
struct Magazine {
  std::size_t count = 0;
  std::array<void*, 2 * half_magazine> spares;
};

struct ThreadCache final : os::ThreadOwned {
  ~ThreadCache() override;
  std::array<std::unique_ptr<Magazine>, classes> own;
};

// Trivially destructible, so that they still work while other thread-locals are destroyed.
constinit thread_local std::array<Magazine*, classes> magazines{};  // the cache's, a step nearer
constinit thread_local ThreadCache* thread_cache = nullptr;
constinit thread_local bool no_new_magazines = false;

ThreadCache::~ThreadCache() {
  no_new_magazines = true;
  magazines = {};
  for (std::size_t size_class = 0; size_class < classes; ++size_class) {
    if (Magazine* magazine = own[size_class].get())
      give_back(size_class, {magazine->spares.data(), magazine->count});
  }
}

// Reuse would hide a use after free. So under a sanitizer no thread gets a magazine, and the slow
// paths below go to the system's allocator.
[[gnu::noinline]] Magazine* add_magazine(std::size_t size_class) noexcept {
  if (no_new_magazines || sanitizer_watches_memory()) return nullptr;
  const Override one_at_a_time(no_new_magazines, true);  // a new_handler may free an object
  if (thread_cache == nullptr) {
    std::unique_ptr<ThreadCache> made(new (std::nothrow) ThreadCache);
    if (!made || !os::delete_at_thread_exit(made.get())) return nullptr;
    thread_cache = made.release();
  }
  thread_cache->own[size_class].reset(new (std::nothrow) Magazine);
  return magazines[size_class] = thread_cache->own[size_class].get();
}

// Null if the thread can have none.
Magazine* magazine_for(std::size_t size_class) noexcept {
  Magazine* magazine = magazines[size_class];
  return magazine != nullptr ? magazine : add_magazine(size_class);
}

[[gnu::noinline]] void* take_from_depot(std::size_t size_class) {
  if (sanitizer_watches_memory()) return ::operator new(size_of(size_class));
  Magazine* magazine = magazine_for(size_class);
  std::array<void*, half_magazine> taken{};
  const std::size_t spare =
      depots[size_class].take(size_of(size_class), taken, index_of(size_class)) - 1;
  if (magazine != nullptr && magazine->count == 0) {  // a new_handler may have freed into it
    std::copy_n(taken.begin(), spare, magazine->spares.begin());
    magazine->count = spare;
  } else {
    give_back(size_class, {taken.data(), spare});
  }
  return taken[spare];
}

[[gnu::noinline]] void give_to_depot(std::size_t size_class, void* memory) noexcept {
  if (sanitizer_watches_memory()) return ::operator delete(memory);
  Magazine* magazine = magazine_for(size_class);
  if (magazine == nullptr) return give_back(size_class, {&memory, 1});
  if (magazine->count == magazine->spares.size()) {
    give_back(size_class, std::span(magazine->spares).last<half_magazine>());
    magazine->count = half_magazine;
  }
  magazine->spares[magazine->count++] = memory;
}

// A spare was last written on another core, and takes as long to come as several take to be used.
void prefetch_later_spare(const Magazine& magazine, std::size_t size) noexcept {
  constexpr std::size_t ahead = 8;
  if (magazine.count <= ahead) return;
  const auto* soon = static_cast<const std::byte*>(magazine.spares[magazine.count - 1 - ahead]);
  for (std::size_t offset = 0; offset < size; offset += cache_line)
    prefetch_to_write(soon + offset);
  if (size != cache_line) prefetch_to_write(soon + size - 1);
}

constexpr std::size_t padded(std::size_t size) {
  constexpr std::size_t alignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace

void* allocate_recycled(std::size_t size, Slabs slabs) {
  if (size > largest_recycled) return ::operator new(size);
  const std::size_t size_class = class_of(size, slabs);
  Magazine* magazine = magazines[size_class];
  if (magazine == nullptr || magazine->count == 0) return take_from_depot(size_class);
  prefetch_later_spare(*magazine, size);
  return magazine->spares[--magazine->count];
}

void free_recycled(void* memory, std::size_t size, Slabs slabs) noexcept {
  if (size > largest_recycled) return ::operator delete(memory);
  const std::size_t size_class = class_of(size, slabs);
  Magazine* magazine = magazines[size_class];
  if (magazine == nullptr || magazine->count == magazine->spares.size()) {
    return give_to_depot(size_class, memory);
  }
  magazine->spares[magazine->count++] = memory;
}

// NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete below is its partner
void* RecycledFrame::operator new(std::size_t size) { return Recycled::operator new(padded(size)); }

void RecycledFrame::operator delete(void* frame, std::size_t size) noexcept {
  Recycled::operator delete(frame, padded(size));
}

}  // namespace crewpool::detail
