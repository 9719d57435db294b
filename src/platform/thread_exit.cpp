// How both back ends learn that a thread is ending.

#include <crewpool/platform/on_exit.hpp>

#include <optional>

#include "platform/os.hpp"
#include "platform/posix.hpp"

namespace crewpool::detail::os {

#ifdef CREWPOOL_POSIX
namespace {

// Not a thread_local's destructor. To register one, glibc waits for any dlopen() or dlclose() to
// end, which may be waiting for this thread; and it aborts if it has no memory.
constinit std::optional<pthread_key_t> exit_key;
[[gnu::constructor(101)]] void create_exit_key() {
  pthread_key_t key{};
  if (pthread_key_create(&key, [](void* last) { reinterpret_cast<void (*)()>(last)(); }) == 0) {
    exit_key = key;
  }
}
// Threads may outlive a plug-in that holds this code.
[[gnu::destructor(101)]] void delete_exit_key() {
  if (exit_key) pthread_key_delete(*exit_key);
}

}  // namespace

bool at_thread_exit(void (*last)()) noexcept {
  return exit_key && pthread_setspecific(*exit_key, reinterpret_cast<void*>(last)) == 0;
}
#else
bool at_thread_exit(void (*last)()) noexcept {
  thread_local const OnExit call{last};
  return true;
}
#endif

}  // namespace crewpool::detail::os
