#pragma once

#include <crewpool/task/detail/ref.hpp>

#include <utility>

namespace crewpool::detail {

// A Ref whose copies each own another reference, for executors, which must be copyable.
template <class T>
class CopyableRef : public Ref<T> {
 public:
  CopyableRef() = default;
  CopyableRef(Ref<T> owned) noexcept : Ref<T>(std::move(owned)) {}
  CopyableRef(const CopyableRef& other) noexcept : Ref<T>(other ? another_ref(*other) : Ref<T>()) {}
  CopyableRef(CopyableRef&&) noexcept = default;
  CopyableRef& operator=(CopyableRef other) noexcept {
    Ref<T>::operator=(std::move(other));
    return *this;
  }
};

}  // namespace crewpool::detail
