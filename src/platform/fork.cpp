// What both back ends do about fork().

#include "platform/origin.hpp"
#include "platform/os.hpp"

#if __has_include(<pthread.h>) && !defined(_WIN32)
#include <pthread.h>
#define CREWPOOL_CAN_FORK
#endif

namespace crewpool::detail::os {
namespace {

constinit Atomic<bool> watching_forks{false};  // relaxed: read only by the child of a fork

// Before the program registers handlers of its own, which may destroy pools and make new ones.
[[gnu::constructor(101)]] void count_forks() {
  around_forks({.in_child = [] {
    if (watching_forks.load(relaxed)) Origin::count_fork();
  }});
}

}  // namespace

void around_forks([[maybe_unused]] ForkHandlers handlers) noexcept {
#ifdef CREWPOOL_CAN_FORK
  pthread_atfork(handlers.before, handlers.in_parent, handlers.in_child);
#endif
}

void watch_forks() noexcept { watching_forks.store(true, relaxed); }

}  // namespace crewpool::detail::os
