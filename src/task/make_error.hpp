#pragma once

#include <exception>
#include <new>

namespace crewpool::detail {

// An Error, or std::bad_alloc if there is no memory for its message.
template <class Error>
std::exception_ptr make_error(const char* message) noexcept try {
  return std::make_exception_ptr(Error(message));
} catch (const std::bad_alloc&) {
  return std::current_exception();
}

}  // namespace crewpool::detail
