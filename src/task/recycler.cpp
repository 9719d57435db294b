#include <crewpool/task/recycler.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "platform/spin.hpp"

namespace crewpool::detail {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t largest = 0;  // reuse would hide a use after free
#else
constexpr std::size_t largest = 248;
#endif
constexpr std::uint32_t most_per_shelf = 2048;

// Sizes of 16n + 8 bytes fill the chunks of common allocators exactly.
constexpr std::size_t shelf_of(std::size_t size) { return (size + 7) / 16; }
constexpr std::size_t size_on(std::size_t shelf) { return shelf * 16 + 8; }

struct Spare {
  Spare* next;
};

// A thread keeps no more than it has asked for, so one that only frees hoards nothing.
struct Shelf {
  Spare* spares;
  std::uint32_t room;
  std::uint32_t asked;  // stops at most_per_shelf
};

// Trivially destructible, so that it still works while other thread-locals are destroyed.
constinit thread_local std::array<Shelf, shelf_of(largest) + 1> shelves{};

struct ClearAtThreadExit {
  ~ClearAtThreadExit() {
    for (Shelf& shelf : shelves) {
      while (shelf.spares != nullptr) {
        ::operator delete(std::exchange(shelf.spares, shelf.spares->next));
      }
      shelf = {.spares = nullptr, .room = 0, .asked = most_per_shelf};
    }
  }
};

}  // namespace

void* Recycled::operator new(std::size_t size) {  // NOLINT(misc-new-delete-overloads)
  if (size > largest) return ::operator new(size);
  Shelf& shelf = shelves[shelf_of(size)];
  if (shelf.spares != nullptr) {
    ++shelf.room;
    Spare* spare = std::exchange(shelf.spares, shelf.spares->next);
    prefetch_to_write(shelf.spares);
    return spare;
  }
  if (shelf.asked < most_per_shelf) {
    thread_local const ClearAtThreadExit clear;
    ++shelf.asked;
    ++shelf.room;
  }
  return ::operator new(size_on(shelf_of(size)));
}

void Recycled::operator delete(void* memory, std::size_t size) noexcept {
  if (size > largest || shelves[shelf_of(size)].room == 0) return ::operator delete(memory);
  Shelf& shelf = shelves[shelf_of(size)];
  --shelf.room;
  shelf.spares = ::new (memory) Spare{shelf.spares};
}

}  // namespace crewpool::detail
