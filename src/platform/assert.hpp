#pragma once

// CREWPOOL_ASSERT(condition) ends the process on an impossible state, in builds with the CMake
// option CREWPOOL_ASSERTIONS. Other builds compile the condition and never evaluate it.

#include <cstdio>
#include <cstdlib>

namespace crewpool::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void assertion_failed(const char* condition,
                                                                    const char* file,
                                                                    int line) noexcept {
  // NOLINTNEXTLINE(modernize-use-std-print): that may throw, and every file would compile it
  std::fprintf(stderr, "crewpool: %s:%d: assertion failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace crewpool::detail

#ifdef CREWPOOL_ASSERTIONS
#define CREWPOOL_ASSERT(condition) \
  ((condition) ? void() : ::crewpool::detail::assertion_failed(#condition, __FILE__, __LINE__))
#else
#define CREWPOOL_ASSERT(condition) static_cast<void>(sizeof(static_cast<bool>(condition)))
#endif
