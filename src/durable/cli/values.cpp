#include "durable/cli/values.hpp"

#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <map>
#include <regex>

#include "durable/text.hpp"

namespace crewpool::durable::cli {

using detail::lower_case;

void refuse(const std::string& expected, const std::string& given) {
  throw UsageError("expected " + expected + ", not \"" + given + "\"");
}

std::string trimmed(const std::string& text) {
  constexpr const char* blanks = " \t\n\v\f\r";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

template <std::signed_integral T>
T number_of(const std::string& given) {
  const std::string text = trimmed(given);
  const bool has_plus = text.starts_with('+') && !text.starts_with("+-");
  T number{};
  const char* end = text.data() + text.size();
  const auto read = std::from_chars(text.data() + (has_plus ? 1 : 0), end, number);
  if (read.ec != std::errc() || read.ptr != end) refuse("a whole number", given);
  return number;
}
template int number_of(const std::string&);
template std::int64_t number_of(const std::string&);

Duration span_of(const std::string& given) {
  static const std::map<std::string, double> units{{"ms", 0.001}, {"s", 1},    {"m", 60},
                                                   {"min", 60},   {"h", 3600}, {"d", 86400}};
  const std::string text = lower_case(trimmed(given));
  double number = 0;
  const auto read =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const auto unit = units.find(trimmed(read.ptr));
  if (read.ec != std::errc() || !std::isfinite(number) || number < 0 || unit == units.end()) {
    refuse("a span such as 90s, 15m, 2h or 7d", given);
  }
  return std::chrono::duration<double>(number * unit->second);
}

// Not std::chrono::from_stream, which libc++ lacks.
Deadline time_of(const std::string& given) {
  using namespace std::chrono;
  static const std::regex form(R"((\d{4})-(\d\d)-(\d\d)[t ])"
                               R"(([01]\d|2[0-3]):([0-5]\d):([0-5]\d)(?:\.(\d{1,9}))?)"
                               R"((?:z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?))");
  const std::string expected = "a time with its offset, such as 2030-01-31T09:00:00Z";
  const std::string text = lower_case(trimmed(given));
  std::smatch groups;
  if (!std::regex_match(text, groups, form)) refuse(expected, given);
  const auto number = [&](std::size_t at) { return std::stoi("0" + groups.str(at)); };

  const year_month_day date = year(number(1)) / number(2) / number(3);
  if (!date.ok()) refuse(expected, given);
  const seconds time = hours(number(4)) + minutes(number(5)) + seconds(number(6));
  const nanoseconds fraction(std::stoi((groups.str(7) + "000000000").substr(0, 9)));
  const minutes offset = (hours(number(9)) + minutes(number(10))) * (groups[8] == "-" ? -1 : 1);
  return sys_days(date) + time + ceil<microseconds>(fraction) - offset;
}

JobState state_of(const std::string& given) {
  using enum JobState;
  for (const JobState state : {scheduled, due, running, dead}) {
    if (to_string(state) == lower_case(trimmed(given))) return state;
  }
  refuse("scheduled, due, running or dead", given);
}

}  // namespace crewpool::durable::cli
