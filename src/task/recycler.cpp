// Tasks are often allocated on one thread and freed on another, which general allocators do slowly.
// So each thread has a small shelf of spares for each size, and trades half a shelf at a time with
// a shared depot. Both are bounded; beyond them, memory goes back to the allocator.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/task/recycler.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "platform/spin.hpp"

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
constexpr std::size_t largest = 328;
#endif

// Sizes of 16n + 8 bytes fill the chunks of common allocators exactly.
constexpr std::size_t class_of(std::size_t size) { return (size + 7) / 16; }
constexpr std::size_t size_of(std::size_t size_class) { return size_class * 16 + 8; }
constexpr std::size_t classes = class_of(largest) + 1;

// Pointers rather than a linked list: the spares lie in other caches, and are best not touched.
template <std::size_t Capacity>
struct Stack {
  std::size_t count = 0;
  std::array<void*, Capacity> spares;

  bool full() const noexcept { return count == Capacity; }

  template <std::size_t Other>
  void take_from(Stack<Other>& other, std::size_t most) noexcept {
    const std::size_t moved = std::min({most, other.count, Capacity - count});
    other.count -= moved;
    std::copy_n(other.spares.data() + other.count, moved, spares.data() + count);
    count += moved;
  }

  void free_beyond(std::size_t kept) noexcept {
    while (count > kept) ::operator delete(spares[--count]);
  }
};

constexpr std::size_t half_shelf = 64;
using Shelf = Stack<2 * half_shelf>;

// Nobody waits for a depot, so one that fork() caught in use does no harm.
class alignas(false_sharing_range) Depot {
 public:
  void refill(Shelf& shelf) noexcept {
    if (!stocked_.load(relaxed)) return;
    try_with_stock([&] { shelf.take_from(stock_, half_shelf); });
  }
  void relieve(Shelf& shelf) noexcept {
    try_with_stock([&] { stock_.take_from(shelf, half_shelf); });
  }

 private:
  template <class Trade>
  void try_with_stock(Trade trade) noexcept {
    if (busy_.exchange(true, acquire)) return;  // pairs with the release below
    trade();
    stocked_.store(stock_.count > 0, relaxed);  // only a hint
    busy_.store(false, release);
  }

  Atomic<bool> busy_{false};
  Atomic<bool> stocked_{false};
  Stack<32 * half_shelf> stock_{};
};

constinit std::array<Depot, classes> depots;

// Trivially destructible, so that they still work while other thread-locals are destroyed.
constinit thread_local std::array<Shelf*, classes> shelves{};
constinit thread_local bool thread_is_exiting = false;

struct ClearAtThreadExit {
  ~ClearAtThreadExit() {
    thread_is_exiting = true;
    for (Shelf*& shelf : shelves) {
      if (shelf != nullptr) shelf->free_beyond(0);
      delete std::exchange(shelf, nullptr);
    }
  }
};

// Null if the thread can have none.
Shelf* shelf_for(std::size_t size_class) noexcept {
  Shelf*& shelf = shelves[size_class];
  if (shelf == nullptr && !thread_is_exiting) [[unlikely]] {
    thread_local const ClearAtThreadExit clear;
    shelf = new (std::nothrow) Shelf;
  }
  return shelf;
}

}  // namespace

void* Recycled::operator new(std::size_t size) {  // NOLINT(misc-new-delete-overloads)
  if (size > largest) return ::operator new(size);
  const std::size_t size_class = class_of(size);
  Shelf* shelf = shelf_for(size_class);
  if (shelf != nullptr && shelf->count == 0) depots[size_class].refill(*shelf);
  if (shelf == nullptr || shelf->count == 0) return ::operator new(size_of(size_class));

  constexpr std::size_t ahead = 4;
  if (shelf->count > ahead) {
    const auto* soon = static_cast<const std::byte*>(shelf->spares[shelf->count - 1 - ahead]);
    for (std::size_t offset = 0; offset < size; offset += cache_line)
      prefetch_to_write(soon + offset);
    prefetch_to_write(soon + size - 1);
  }
  return shelf->spares[--shelf->count];
}

void Recycled::operator delete(void* memory, std::size_t size) noexcept {
  Shelf* shelf = size > largest ? nullptr : shelf_for(class_of(size));
  if (shelf == nullptr) return ::operator delete(memory);
  if (shelf->full()) {
    depots[class_of(size)].relieve(*shelf);
    shelf->free_beyond(half_shelf);
  }
  shelf->spares[shelf->count++] = memory;
}

}  // namespace crewpool::detail
