#pragma once

// std::make_shared for the library's own objects.
//
// The counts of a shared_ptr are inline code, so some owners change them where a user's
// ThreadSanitizer sees it, and others where it cannot. If the last of them is unseen, freeing the
// block would look like a race. So the allocator first tells the sanitizer of that ordering.

#include <crewpool/platform/sanitizer.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

namespace crewpool::detail {

template <class T>
struct SharedAllocator {
  using value_type = T;

  SharedAllocator() = default;
  template <class U>
  SharedAllocator(const SharedAllocator<U>& /*other*/) noexcept {}
  bool operator==(const SharedAllocator&) const = default;

  static T* allocate(std::size_t count) { return std::allocator<T>().allocate(count); }
  static void deallocate(T* block, std::size_t count) noexcept {
    constexpr std::size_t header = std::min(sizeof(T), 3 * sizeof(void*));  // has both counts
    for (std::size_t at = 0; ThreadSanitizer::needs_reports && at < header; at += sizeof(int)) {
      ThreadSanitizer::report_acquire(reinterpret_cast<const std::byte*>(block) + at);
    }
    std::allocator<T>().deallocate(block, count);
  }
};

template <class T, class... Args>
std::shared_ptr<T> make_shared_object(Args&&... args) {
  return std::allocate_shared<T>(SharedAllocator<T>(), std::forward<Args>(args)...);
}

}  // namespace crewpool::detail
