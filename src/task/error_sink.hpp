#pragma once

#include <crewpool/platform/export.hpp>

#include <exception>
#include <functional>
#include <string>
#include <string_view>

namespace crewpool::detail {

// Where errors go that nobody else will see. Failed futures share it, since they can outlive their
// pool.
struct ErrorSink {
  std::string pool;                                 // empty outside any pool
  std::function<void(std::exception_ptr)> handler;  // unset: one line on stderr

  void report(const std::exception_ptr& error) const noexcept;
};

// `text` in double quotes, with quotes, backslashes and control characters escaped.
CREWPOOL_API std::string in_quotes(std::string_view text);

// The message of an exception.
std::string describe(const std::exception_ptr& error);

}  // namespace crewpool::detail
