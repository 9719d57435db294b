#pragma once

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/task/recycler.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace crewpool {
namespace detail {

using ContextKey = std::uint64_t;

// What a Context points to. It lies in one block with its newest value, and so keeps that block
// alive until its own last reference goes.
struct ContextValues {
  struct Older;

  // Points into a new block that holds a T. It is a leak until a Context has adopted it.
  template <class T, class... Args>
  static ContextValues& make(ContextKey key, Args&&... args);

  mutable Atomic<std::size_t> references{1};
  ContextKey key = 0;
  std::shared_ptr<const void> value;
  Older* older = nullptr;  // owned
};

template <class T, class... Args>
ContextValues& ContextValues::make(ContextKey key, Args&&... args) {
  struct Block {
    explicit Block(Args&&... from) : value(std::forward<Args>(from)...) {}
    ContextValues values;
    const T value;
  };
  auto owner =
      std::allocate_shared<Block>(RecyclingAllocator<Block>(), std::forward<Args>(args)...);
  Block& block = *owner;
  block.values.key = key;
  block.values.value = {std::move(owner), std::addressof(block.value)};
  return block.values;
}

// An immutable snapshot of every ContextLocal that is set. Null when none is, which is why an
// unused context costs one test.
class CREWPOOL_API Context {
 public:
  Context() = default;
  explicit Context(const ContextValues* adopted) noexcept : values_(adopted) {}
  Context(const Context& other) noexcept : values_(other.values_) {
    if (values_ != nullptr) retain(values_);
  }
  Context(Context&& other) noexcept : values_(other.detach()) {}
  Context& operator=(Context other) noexcept {
    std::swap(values_, other.values_);
    return *this;
  }
  ~Context() {
    if (values_ != nullptr) [[unlikely]] {
      drop(values_);
    }
  }

  static Context current() noexcept;
  // Makes this the calling thread's context, and returns the one it replaces.
  Context install() && noexcept;
  // The same for one that install() has returned.
  void restore() && noexcept;

  explicit operator bool() const noexcept { return values_ != nullptr; }
  const ContextValues* get() const noexcept { return values_; }
  const ContextValues* detach() noexcept { return std::exchange(values_, nullptr); }

 private:
  friend class ContextBinding;

  static void retain(const ContextValues* values) noexcept;
  static void drop(const ContextValues* values, std::size_t references = 1) noexcept;

  const ContextValues* values_ = nullptr;
};

// Replaces the calling thread's whole context while it lives.
class ContextSwap {
 public:
  explicit ContextSwap(Context context) noexcept : before_(std::move(context).install()) {}
  ContextSwap(const ContextSwap&) = delete;
  ContextSwap& operator=(const ContextSwap&) = delete;
  ~ContextSwap() { std::move(before_).restore(); }

 private:
  Context before_;
};

// Sets one key in the calling thread's context while it lives.
class CREWPOOL_API ContextBinding {
 public:
  explicit ContextBinding(ContextValues& adopted);
  ContextBinding(ContextBinding&&) noexcept = default;
  ContextBinding& operator=(ContextBinding&&) = delete;
  ~ContextBinding();

  static ContextKey new_key() noexcept;
  static const void* find(ContextKey key) noexcept;

 private:
  void end_out_of_order();

  Context before_;
  Context after_;
};

}  // namespace detail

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
