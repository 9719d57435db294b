#pragma once

#include <crewpool/task/detail/snapshot.hpp>

#include <functional>
#include <type_traits>
#include <utility>

namespace crewpool {

/// A thread-local whose value follows tasks from submitter to worker. A task sees the values that
/// were set when it was submitted, and no others. All calls are thread-safe. Tasks share a value
/// rather than copy it, so they get it as const. Only set() throws: std::bad_alloc, or what moving
/// the value throws.
template <class T>
class ContextLocal {
 public:
  /// Restores the previous value when destroyed. Those of one ContextLocal must end in reverse
  /// order.
  using Scope = detail::ContextBinding;

  ContextLocal() = default;
  ContextLocal(const ContextLocal&) = delete;
  ContextLocal& operator=(const ContextLocal&) = delete;

  /// Sets the value for this thread, and for the tasks that it submits while the scope lives.
  [[nodiscard]] Scope set(T value) {
    return Scope(detail::ContextValues::make<T>(key_, std::move(value)));
  }

  /// Null when unset. The value lives until its scope, or the task that inherited it, ends.
  const T* get() const noexcept { return static_cast<const T*>(Scope::find(key_)); }

 private:
  // Not the address, which a later ContextLocal of another type could reuse.
  const detail::ContextKey key_ = Scope::new_key();
};

/// Wraps a callback so that it runs with the ContextLocal values that are set now, wherever it is
/// called. For callbacks that reach their thread other than as a task, such as Asio's handlers.
/// Thread-safe. The wrapper is as thread-safe as the callback, and lets its exceptions through.
template <class F>
auto bind_context(F callback) {
  return [context = detail::Context::current(), callback = std::move(callback)]<class... Args>(
             Args&&... args) mutable -> std::invoke_result_t<F&, Args...> {
    const detail::ContextSwap swap(context);
    return std::invoke(callback, std::forward<Args>(args)...);
  };
}

}  // namespace crewpool
