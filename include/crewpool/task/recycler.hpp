#pragma once

#include <crewpool/platform/export.hpp>

#include <cstddef>
#include <new>

namespace crewpool::detail {

// A base for the small objects that are made and freed once a task. They are cut from slabs,
// through a cache for each thread.
struct CREWPOOL_API Recycled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete below is its partner
  static void* operator new(std::size_t size);
  static void operator delete(void* memory, std::size_t size) noexcept;

  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* memory, std::align_val_t alignment) noexcept {
    ::operator delete(memory, alignment);
  }
};

// The same for objects that live by the million, with no limit on their slabs.
struct CREWPOOL_API RecycledInBulk {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete below is its partner
  static void* operator new(std::size_t size);
  static void operator delete(void* memory, std::size_t size) noexcept;

  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* memory, std::align_val_t alignment) noexcept {
    ::operator delete(memory, alignment);
  }
};

// The same as Recycled for a coroutine's frame, whose size need not be a multiple of its alignment.
struct CREWPOOL_API RecycledFrame {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized delete below is its partner
  static void* operator new(std::size_t size);
  static void operator delete(void* frame, std::size_t size) noexcept;
};

}  // namespace crewpool::detail
