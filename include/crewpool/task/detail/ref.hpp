#pragma once

#include <concepts>
#include <utility>

namespace crewpool::detail {

// Owns one reference to an object that counts its own, with retain() and unref().
template <class T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T* adopted) noexcept : object_(adopted) {}
  Ref(Ref&& other) noexcept : object_(other.detach()) {}
  template <std::derived_from<T> U>
  Ref(Ref<U>&& other) noexcept : object_(other.detach()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->unref();
  }

  explicit operator bool() const noexcept { return object_ != nullptr; }
  T* get() const noexcept { return object_; }
  T* operator->() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  T* detach() noexcept { return std::exchange(object_, nullptr); }

 private:
  T* object_ = nullptr;
};

template <class T>
Ref<T> another_ref(T& object) noexcept {
  object.retain();
  return Ref<T>(&object);
}

}  // namespace crewpool::detail
