#pragma once

// The snapshots behind ContextLocal.

#include <crewpool/platform/atomic.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/platform/recycler.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace crewpool::detail {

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
  // Takes a reference of its own, unless `values` is null.
  static Context copy_of(const ContextValues* values) noexcept;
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

}  // namespace crewpool::detail
