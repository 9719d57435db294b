// Reads the values on a command line. Each function ignores blanks around its text and the case of
// its letters, and throws UsageError for anything else that it does not expect.
#pragma once

#include <crewpool/durable/store.hpp>

#include <concepts>
#include <stdexcept>
#include <string>

namespace crewpool::durable::cli {

// The command line is wrong, and the store has not been touched.
struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

[[noreturn]] void refuse(const std::string& expected, const std::string& given);
std::string trimmed(const std::string& text);

// For int and std::int64_t. Always decimal: CLI11 would read 010 as eight, and pick the wrong job.
template <std::signed_integral T>
T number_of(const std::string& given);
// A number and a unit, as in "90s" or "1.5 h".
Duration span_of(const std::string& given);
// As in RFC 3339, but the offset may also be written +01 or +0100.
Deadline time_of(const std::string& given);
JobState state_of(const std::string& given);

}  // namespace crewpool::durable::cli
