// What the cron tests share: times as text, and checks of runs and errors.
#pragma once

#include <crewpool/cron.hpp>

#include <chrono>
#include <cstddef>
#include <format>
#include <initializer_list>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

namespace crewpool::test {

using namespace std::chrono_literals;
using std::chrono::sys_seconds;
using Times = std::initializer_list<std::string_view>;

// Reads "2024-03-31 02:30:00+01". The time of day and the offset default to zero.
inline sys_seconds at(std::string_view text) {
  const auto duration_of = [](std::string_view clock) {
    std::istringstream parts{std::string(clock)};
    std::chrono::seconds sum{0};
    std::chrono::seconds unit = 1h;
    for (std::string part; std::getline(parts, part, ':'); unit /= 60)
      sum += std::stoi(part) * unit;
    return sum;
  };
  const auto number = [=](std::size_t from) { return std::stoi(std::string(text.substr(from))); };
  const std::chrono::sys_days date = std::chrono::year(number(0)) / number(5) / number(8);
  const std::string_view rest = text.substr(10);
  const std::size_t sign = rest.find_first_of("+-");
  const sys_seconds shown = date + duration_of(rest.substr(0, sign));
  if (sign == std::string_view::npos) return shown;
  return shown - (rest[sign] == '+' ? 1 : -1) * duration_of(rest.substr(sign + 1));
}

inline std::string show(std::optional<sys_seconds> time) {
  return time ? std::format("{:%F %T} UTC", *time) : "never";
}

// Expects that `runs` are the next runs after `start`, with none between them.
inline void expect_runs_of(const Cron& cron, std::string_view start, Times runs) {
  sys_seconds after = at(start);
  for (const std::string_view run : runs) {
    EXPECT_EQ(show(cron.next(after)), show(at(run)))
        << cron.expression() << " after " << show(after);
    after = at(run);
  }
}

inline void expect_runs_in(std::string_view zone, std::string_view expression,
                           std::string_view start, Times runs) {
  expect_runs_of(Cron(expression, zone), start, runs);
}

template <class... Arguments>
std::string error_of(const Arguments&... arguments) {
  try {
    [[maybe_unused]] const Cron cron(arguments...);
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "accepted";
}

inline void expect_error(const std::string& message, const std::string& part) {
  EXPECT_NE(message.find(part), std::string::npos) << "no " << part << " in: " << message;
}

}  // namespace crewpool::test
