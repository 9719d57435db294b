#pragma once

#include <exception>
#include <functional>
#include <string>

namespace crewpool::detail {

// Where errors go that nobody else will see. Failed futures share it, since they can outlive their
// pool.
struct ErrorSink {
  std::string pool;                                 // empty outside any pool
  std::function<void(std::exception_ptr)> handler;  // unset: one line on stderr

  void report(const std::exception_ptr& error) const noexcept;
};

// The message of an exception.
std::string describe(const std::exception_ptr& error);

}  // namespace crewpool::detail
