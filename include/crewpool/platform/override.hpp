#pragma once

#include <type_traits>
#include <utility>

namespace crewpool::detail {

// Gives a variable another value for a scope.
template <class T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), previous_(std::exchange(variable, value)) {}
  ~Override() { variable_ = previous_; }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  T& variable_;
  T previous_;
};

}  // namespace crewpool::detail
