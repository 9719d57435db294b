#pragma once

#include <crewpool/platform/export.hpp>

#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>

namespace crewpool::detail {

// Objects that live by the million have no limit on their slabs.
enum class Slabs : bool { limited, unlimited };

CREWPOOL_API void* allocate_recycled(std::size_t size, Slabs slabs);
CREWPOOL_API void free_recycled(void* memory, std::size_t size, Slabs slabs) noexcept;

// A base for the small objects that are made and freed once a task. They are cut from slabs,
// through a cache for each thread.
template <Slabs From>
struct RecycledFrom {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete below is its partner
  static void* operator new(std::size_t size) { return allocate_recycled(size, From); }
  static void operator delete(void* memory, std::size_t size) noexcept {
    free_recycled(memory, size, From);
  }

  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* memory, std::align_val_t alignment) noexcept {
    ::operator delete(memory, alignment);
  }
};

struct CREWPOOL_API Recycled : RecycledFrom<Slabs::limited> {};
struct CREWPOOL_API RecycledInBulk : RecycledFrom<Slabs::unlimited> {};

// The same as Recycled for a coroutine's frame, whose size need not be a multiple of its alignment.
struct CREWPOOL_API RecycledFrame {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete below is its partner
  static void* operator new(std::size_t size);
  static void operator delete(void* frame, std::size_t size) noexcept;
};

// The same for the standard library.
template <class T>
struct RecyclingAllocator {
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;  // elements need not move

  RecyclingAllocator() = default;
  template <class U>
  RecyclingAllocator(const RecyclingAllocator<U>& /*other*/) noexcept {}
  bool operator==(const RecyclingAllocator&) const = default;

  static T* allocate(std::size_t count) {
    if (is_overaligned) return std::allocator<T>().allocate(count);
    return static_cast<T*>(allocate_recycled(count * sizeof(T), Slabs::limited));
  }
  static void deallocate(T* memory, std::size_t count) noexcept {
    is_overaligned ? std::allocator<T>().deallocate(memory, count)
                   : free_recycled(static_cast<void*>(memory), count * sizeof(T), Slabs::limited);
  }

  static constexpr bool is_overaligned = alignof(T) > __STDCPP_DEFAULT_NEW_ALIGNMENT__;
};

}  // namespace crewpool::detail
