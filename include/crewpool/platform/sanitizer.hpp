#pragma once

// A program may be compiled with a sanitizer, and link a library that was not. ThreadSanitizer then
// sees none of the library's atomic operations, so the library reports each ordering to it.

#include <crewpool/platform/export.hpp>

#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define CREWPOOL_THREAD_SANITIZER
#endif
#if __has_feature(address_sanitizer)
#define CREWPOOL_ADDRESS_SANITIZER
#endif
#endif
#if defined(__SANITIZE_THREAD__) && !defined(CREWPOOL_THREAD_SANITIZER)
#define CREWPOOL_THREAD_SANITIZER
#endif
#if defined(__SANITIZE_ADDRESS__) && !defined(CREWPOOL_ADDRESS_SANITIZER)
#define CREWPOOL_ADDRESS_SANITIZER
#endif

namespace crewpool::detail {

struct CREWPOOL_API ThreadSanitizer {
  // It is in the process, and the library was compiled without it. Written before main().
  static bool needs_reports;

  // Before a releasing operation on `word`, and after an acquiring one.
  [[gnu::cold]] static void report_release(const void* word) noexcept;
  [[gnu::cold]] static void report_acquire(const void* word) noexcept;
};

}  // namespace crewpool::detail
