// Tasks are often allocated on one thread and freed on another, which general allocators do slowly.
// So each thread has a small shelf of spares for each size, and trades up to half a shelf at a time
// with a shared depot.

#include <crewpool/platform/override.hpp>
#include <crewpool/task/recycler.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "platform/os.hpp"
#include "platform/spin.hpp"
#include "task/slab_depot.hpp"
#include "task/thresholds.hpp"

namespace crewpool::detail {
namespace {

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define CREWPOOL_ADDRESS_SANITIZER
#endif
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(CREWPOOL_ADDRESS_SANITIZER)
constexpr std::size_t largest = 0;  // reuse would hide a use after free
#else
constexpr std::size_t largest = largest_recycled;
#endif

// A type's size is a multiple of its alignment, so objects that lie back to back are aligned.
constexpr std::size_t class_of(std::size_t size) { return (size + 7) / 8; }
constexpr std::size_t size_of(std::size_t size_class) { return size_class * 8; }
constexpr std::size_t classes = class_of(largest) + 1;
constexpr std::size_t half_shelf = SlabDepot::slab_objects;

// Never destroyed, so that they still work while other statics are.
constinit std::array<SlabDepot, classes> depots;
static_assert(std::is_trivially_destructible_v<SlabDepot>);

void give_back(std::size_t size_class, std::span<void* const> objects) noexcept {
  depots[size_class].give_back(size_of(size_class), objects);
}

// Before the program registers handlers of its own, so that fork() takes these locks last and frees
// them first.
[[gnu::constructor(101)]] void guard_depots_across_forks() {
  os::around_forks({.before = [] { std::ranges::for_each(depots, &SlabDepot::lock); },
                    .in_parent = [] { std::ranges::for_each(depots, &SlabDepot::unlock); },
                    .in_child = [] { std::ranges::for_each(depots, &SlabDepot::reset_lock); }});
}

// Pointers rather than a linked list: the spares lie in other caches, and are best not touched.
struct Shelf {
  std::size_t count = 0;
  std::array<void*, 2 * half_shelf> spares;
};

struct Cupboard final : os::ThreadOwned {
  ~Cupboard() override;
  std::array<std::unique_ptr<Shelf>, classes> own;
};

// Trivially destructible, so that they still work while other thread-locals are destroyed.
constinit thread_local std::array<Shelf*, classes> shelves{};  // the cupboard's, a step nearer
constinit thread_local Cupboard* cupboard = nullptr;
constinit thread_local bool no_new_shelves = false;

Cupboard::~Cupboard() {
  no_new_shelves = true;
  shelves = {};
  for (std::size_t size_class = 0; size_class < classes; ++size_class) {
    if (Shelf* shelf = own[size_class].get())
      give_back(size_class, {shelf->spares.data(), shelf->count});
  }
}

[[gnu::noinline]] Shelf* put_up_shelf(std::size_t size_class) noexcept {
  if (no_new_shelves) return nullptr;
  const Override one_at_a_time(no_new_shelves, true);  // a new_handler may free an object
  if (cupboard == nullptr) {
    std::unique_ptr<Cupboard> made(new (std::nothrow) Cupboard);
    if (!made || !os::delete_at_thread_exit(made.get())) return nullptr;
    cupboard = made.release();
  }
  cupboard->own[size_class].reset(new (std::nothrow) Shelf);
  return shelves[size_class] = cupboard->own[size_class].get();
}

// Null if the thread can have none.
Shelf* shelf_for(std::size_t size_class) noexcept {
  Shelf* shelf = shelves[size_class];
  return shelf != nullptr ? shelf : put_up_shelf(size_class);
}

[[gnu::noinline]] void* take_from_depot(std::size_t size_class, Shelf* shelf) {
  std::array<void*, half_shelf> taken{};
  const std::size_t spare = depots[size_class].take(size_of(size_class), taken) - 1;
  if (shelf != nullptr && shelf->count == 0) {  // a new_handler may have freed onto it meanwhile
    std::copy_n(taken.begin(), spare, shelf->spares.begin());
    shelf->count = spare;
  } else {
    give_back(size_class, {taken.data(), spare});
  }
  return taken[spare];
}

[[gnu::noinline]] void give_to_depot(std::size_t size_class, Shelf* full_shelf,
                                     void* memory) noexcept {
  if (full_shelf == nullptr) return give_back(size_class, {&memory, 1});
  give_back(size_class, std::span(full_shelf->spares).last<half_shelf>());
  full_shelf->spares[half_shelf] = memory;
  full_shelf->count = half_shelf + 1;
}

inline void* allocate(std::size_t size) {
  if (size > largest) return ::operator new(size);
  Shelf* shelf = shelf_for(class_of(size));
  if (shelf == nullptr || shelf->count == 0) return take_from_depot(class_of(size), shelf);

  constexpr std::size_t ahead = 4;
  if (shelf->count > ahead) {
    const auto* soon = static_cast<const std::byte*>(shelf->spares[shelf->count - 1 - ahead]);
    for (std::size_t offset = 0; offset < size; offset += cache_line) {
      prefetch_to_write(soon + offset);
    }
    if (size != cache_line) prefetch_to_write(soon + size - 1);
  }
  return shelf->spares[--shelf->count];
}

inline void deallocate(void* memory, std::size_t size) noexcept {
  if (size > largest) return ::operator delete(memory);
  Shelf* shelf = shelf_for(class_of(size));
  if (shelf == nullptr || shelf->count == shelf->spares.size()) {
    return give_to_depot(class_of(size), shelf, memory);
  }
  shelf->spares[shelf->count++] = memory;
}

constexpr std::size_t padded(std::size_t size) {
  constexpr std::size_t alignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace

// NOLINTBEGIN(misc-new-delete-overloads): each has a sized delete for its partner
void* Recycled::operator new(std::size_t size) { return allocate(size); }
void* RecycledFrame::operator new(std::size_t size) { return allocate(padded(size)); }
// NOLINTEND(misc-new-delete-overloads)

void Recycled::operator delete(void* memory, std::size_t size) noexcept {
  deallocate(memory, size);
}
void RecycledFrame::operator delete(void* frame, std::size_t size) noexcept {
  deallocate(frame, padded(size));
}

}  // namespace crewpool::detail
