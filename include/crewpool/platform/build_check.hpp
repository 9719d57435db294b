#pragma once

// What each file of a program tells the library about how it was compiled, before main().

#include <crewpool/platform/export.hpp>
#include <crewpool/platform/sanitizer.hpp>

#include <memory>
#include <stop_token>

namespace crewpool::detail {

// _GLIBCXX_DEBUG changes the layout of std::vector, which the library and its callers share. The
// library defines only the function that matches its own build, so a mixed program does not link.
// NOLINTBEGIN(readability-identifier-naming): the linker's error must name the macro
CREWPOOL_API bool needs_a_library_built_with_GLIBCXX_DEBUG() noexcept;
CREWPOOL_API bool needs_a_library_built_without_GLIBCXX_DEBUG() noexcept;
// NOLINTEND(readability-identifier-naming)

// The standard library's types that synchronise the library with its callers. Their atomics are
// inline code that cannot report its orderings, so a program under ThreadSanitizer lends its own.
struct CREWPOOL_API SharedStdCalls {
  void (*request_stop)(std::stop_source&) noexcept;
  void (*reset)(std::shared_ptr<const void>&) noexcept;

  static bool lend(const SharedStdCalls& instrumented) noexcept;
};

#ifndef CREWPOOL_OWN_BUILD
#ifdef _GLIBCXX_DEBUG
[[maybe_unused]] static const bool matches_library = needs_a_library_built_with_GLIBCXX_DEBUG();
#else
[[maybe_unused]] static const bool matches_library = needs_a_library_built_without_GLIBCXX_DEBUG();
#endif

#ifdef CREWPOOL_THREAD_SANITIZER
[[maybe_unused]] static const bool has_lent_calls = SharedStdCalls::lend(
    {.request_stop = [](std::stop_source& source) noexcept { source.request_stop(); },
     .reset = [](std::shared_ptr<const void>& owner) noexcept { owner.reset(); }});
#endif
#endif

}  // namespace crewpool::detail
