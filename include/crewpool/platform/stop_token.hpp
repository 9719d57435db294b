#pragma once

// <stop_token>, from a standard library where it works.

#include <stop_token>
#include <version>

#if defined(_LIBCPP_VERSION) && !defined(__cpp_lib_jthread)
#error "crewpool needs std::stop_token: with this libc++, compile with -fexperimental-library"
#endif

// Its own semaphore loses wake-ups, so destroying a std::stop_callback that is running can hang.
// The macro changes that type's layout, so it must be the choice of the whole program, not ours.
#if defined(__MINGW32__) && defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 13 && \
    !_GLIBCXX_USE_POSIX_SEMAPHORE
#error "crewpool: with this libstdc++, compile every file with -D_GLIBCXX_USE_POSIX_SEMAPHORE"
#endif
