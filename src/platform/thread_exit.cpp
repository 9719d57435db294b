// How both back ends learn that a thread is ending.

#include <memory>
#include <optional>
#include <utility>

#include "platform/origin.hpp"
#include "platform/os.hpp"

#if __has_include(<pthread.h>)
#include <pthread.h>
#endif

namespace crewpool::detail::os {

#if __has_include(<pthread.h>)
namespace {

// Not a thread_local's destructor. To register one, glibc waits for any dlopen() or dlclose() to
// end, which may be waiting for this thread; and it aborts if it has no memory. MinGW calls it
// on freed storage.
constinit std::optional<pthread_key_t> exit_key;
[[gnu::constructor(101)]] void create_exit_key() {
  pthread_key_t key{};
  if (pthread_key_create(&key, [](void* object) { delete static_cast<ThreadOwned*>(object); }) ==
      0) {
    exit_key = key;
    Origin::number_this_copy(static_cast<unsigned>(key));  // keys are unique in the process
  }
}
// Threads may outlive a plug-in that holds this code.
[[gnu::destructor(101)]] void delete_exit_key() {
  if (exit_key) pthread_key_delete(*exit_key);
}

}  // namespace

bool delete_at_thread_exit(ThreadOwned* object) noexcept {
  if (!exit_key) return false;
  auto* earlier = static_cast<ThreadOwned*>(pthread_getspecific(*exit_key));
  if (pthread_setspecific(*exit_key, object) != 0) return false;
  object->next.reset(earlier);
  return true;
}
#else
bool delete_at_thread_exit(ThreadOwned* object) noexcept {
  thread_local std::unique_ptr<ThreadOwned> owned;
  object->next = std::exchange(owned, std::unique_ptr<ThreadOwned>(object));
  return true;
}
#endif

}  // namespace crewpool::detail::os
