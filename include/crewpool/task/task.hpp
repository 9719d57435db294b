#pragma once

#include <crewpool/platform/build_check.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/callable.hpp>
#include <crewpool/task/context.hpp>
#include <crewpool/task/detail/task_storage.hpp>

#include <new>
#include <type_traits>
#include <utility>

namespace crewpool {

/// A move-only `void()` callable. A body of up to 48 bytes whose move cannot throw needs no
/// allocation. A task that came from `submit` and is destroyed unrun cancels its future.
/// One thread at a time may use a task.
class CREWPOOL_API Task {
 public:
  /// An empty task.
  Task() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero the storage

  /// A null function pointer or an empty std::function gives an empty task. Throws
  /// std::bad_alloc, or what copying or moving the body throws.
  template <detail::TaskBody F>
  Task(F&& body) {  // NOLINT(bugprone-forwarding-reference-overload): the concept excludes Task
    store<detail::Calls::repeatedly>(std::forward<F>(body));
  }
  /// @cond INTERNAL
  template <class F>
  Task(detail::OneShot /*tag*/, F&& body) {
    if constexpr (std::same_as<F, Task>) {
      adopt(body);
    } else {
      store<detail::Calls::once>(std::forward<F>(body));
    }
  }
  /// @endcond

  /// Leaves `other` empty.
  Task(Task&& other) noexcept { adopt(other); }

  /// Destroys the body that it held, and leaves `other` empty.
  Task& operator=(Task&& other) noexcept {
    Task incoming(std::move(other));  // `other` may live inside this task's own body
    reset();
    adopt(incoming);
    return *this;
  }

  ~Task() { reset(); }

  /// False if it is empty.
  explicit operator bool() const noexcept { return ops_ != nullptr; }

  /// Runs the body, in the context it was submitted with, and lets its exception through. The body
  /// stays until the task is destroyed. Throws std::bad_function_call if the task is empty.
  void operator()();

 private:
  friend struct detail::TaskAccess;

  template <detail::Calls How, class F>
  void store(F&& body) {
    using Body = std::decay_t<F>;
    if (detail::is_empty(body)) return;
    const auto emplace = [this]<class Stored>(std::type_identity<Stored>, auto&&... args) {
      ::new (&storage_) Stored(std::forward<decltype(args)>(args)...);
      ops_ = &detail::ops_of<Stored, How, Body>;
    };
    if constexpr (detail::IsFuture<detail::CallResult<How, Body>>) {
      emplace(std::type_identity<detail::AsyncCall<Body, How>>(), std::in_place,
              std::forward<F>(body));
    } else if constexpr (detail::StoredInline<Body>) {
      emplace(std::type_identity<Body>(), std::forward<F>(body));
    } else {
      emplace(std::type_identity<detail::Boxed<Body, How>>(), std::in_place, std::forward<F>(body));
    }
  }

  void adopt(Task& other) noexcept {
    ops_ = std::exchange(other.ops_, nullptr);
    if (ops_ != nullptr) ops_->move(other.storage_, storage_);
    context_ = std::move(other.context_);
  }

  void reset() noexcept {
    const detail::TaskOps* ops = std::exchange(ops_, nullptr);
    if (ops != nullptr && ops->destroy != nullptr) ops->destroy(storage_);
  }

  detail::TaskStorage storage_;
  detail::Context context_;
  const detail::TaskOps* ops_ = nullptr;
};

/// @cond INTERNAL
inline Task detail::LazyTask::operator()() const { return call_(build_); }
/// @endcond

}  // namespace crewpool
