#pragma once

#include <crewpool/platform/duration.hpp>
#include <crewpool/task/task.hpp>

#include <stdexcept>
#include <string>
#include <string_view>

#include "task/quotes.hpp"

namespace crewpool::detail {

[[noreturn, gnu::noinline]] inline void throw_invalid(const std::string& field,
                                                      const std::string& value,
                                                      const std::string& rule) {
  throw std::invalid_argument("crewpool: " + field + " is " + value + ", but " + rule);
}

inline std::string to_text(Duration span) {
  return std::to_string(span.nanoseconds().count()) + " ns";
}

[[noreturn, gnu::noinline]] inline void throw_not_positive(const char* field, Duration span) {
  throw_invalid(field, to_text(span), "it must be positive");
}

inline Duration require_positive(const char* field, Duration span) {
  if (span <= Duration::zero()) throw_not_positive(field, span);
  return span;
}

inline void require_decorated(const Task& task) {
  if (!task) throw_invalid("the task that decorator returned", "empty", "it must be callable");
}

[[noreturn, gnu::noinline]] inline void throw_inherited(const char* kind, std::string_view name) {
  throw std::logic_error(std::string("crewpool: ") + kind + ' ' + in_quotes(name) +
                         " was inherited through fork(), which leaves its threads behind");
}

}  // namespace crewpool::detail
