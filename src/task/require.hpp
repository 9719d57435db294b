#pragma once

#include <crewpool/platform/duration.hpp>

#include <stdexcept>
#include <string>

namespace crewpool::detail {

[[noreturn, gnu::noinline]] inline void throw_invalid(const std::string& field,
                                                      const std::string& value,
                                                      const std::string& rule) {
  throw std::invalid_argument("crewpool: " + field + " is " + value + ", but " + rule);
}

[[gnu::noinline]] inline std::string to_text(Duration span) {
  return std::to_string(span.nanoseconds().count()) + " ns";
}

}  // namespace crewpool::detail
