#include "platform/sanitizer.hpp"

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/build_check.hpp>

#include <utility>

namespace crewpool::detail {

// Weak, so each is null unless the program has linked that sanitizer's run-time library.
#if defined(__ELF__) && !defined(CREWPOOL_THREAD_SANITIZER)
[[gnu::weak, gnu::visibility("default")]] void tsan_acquire(const void*) __asm__("__tsan_acquire");
[[gnu::weak, gnu::visibility("default")]] void tsan_release(const void*) __asm__("__tsan_release");
[[gnu::weak, gnu::visibility("default")]] int asan_is_poisoned(const void*) __asm__(
    "__asan_address_is_poisoned");
#else
constexpr void (*tsan_acquire)(const void*) = nullptr;
constexpr void (*tsan_release)(const void*) = nullptr;
constexpr int (*asan_is_poisoned)(const void*) = nullptr;
#endif

namespace {

[[gnu::constructor(101)]] void look_for_thread_sanitizer() {
  if (tsan_acquire != nullptr) ThreadSanitizer::needs_reports = true;
}

// Relaxed: each points to code. A plug-in may lend them while the library is in use.
constinit Atomic<decltype(SharedStdCalls::request_stop)> lent_request_stop{nullptr};
constinit Atomic<decltype(SharedStdCalls::reset)> lent_reset{nullptr};

}  // namespace

constinit bool ThreadSanitizer::needs_reports = false;

// Not inlined, so that the hot paths keep their registers and run straight through.
[[gnu::noinline]] void ThreadSanitizer::report_release(const void* word) noexcept {
  if (tsan_release != nullptr) tsan_release(word);
}
[[gnu::noinline]] void ThreadSanitizer::report_acquire(const void* word) noexcept {
  if (tsan_acquire != nullptr) tsan_acquire(word);
}

bool sanitizer_watches_memory() noexcept {
#ifdef CREWPOOL_ADDRESS_SANITIZER
  return true;
#else
  return tsan_acquire != nullptr || asan_is_poisoned != nullptr;
#endif
}

// Keeps the first caller's functions, since a later one is more likely a plug-in that can be
// unloaded.
bool SharedStdCalls::lend(const SharedStdCalls& instrumented) noexcept {
  if (!ThreadSanitizer::needs_reports || lent_reset.load(relaxed) != nullptr) return false;
  lent_request_stop.store(instrumented.request_stop, relaxed);
  lent_reset.store(instrumented.reset, relaxed);
  return true;
}

void request_stop_visibly(std::stop_source& source) noexcept {
  if (const auto lent = lent_request_stop.load(relaxed)) return lent(source);
  source.request_stop();
}

void reset_visibly(std::shared_ptr<const void>& owner) noexcept {
  if (const auto lent = lent_reset.load(relaxed)) return lent(owner);
  owner.reset();
}

#ifdef _GLIBCXX_DEBUG
bool needs_a_library_built_with_GLIBCXX_DEBUG() noexcept { return true; }
#else
bool needs_a_library_built_without_GLIBCXX_DEBUG() noexcept { return true; }
#endif

}  // namespace crewpool::detail
