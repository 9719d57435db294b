#include "cron/expression.hpp"

#include <array>
#include <string>
#include <vector>

#include "cron/field.hpp"
#include "cron/text.hpp"

namespace crewpool::cron {
namespace {

constexpr std::string_view expression_subject = "expression";

struct Macro {
  std::string_view name;
  std::string_view expansion;
};

constexpr std::array<Macro, 7> macros{{
    {"@hourly", "0 0 * * * *"},
    {"@daily", "0 0 0 * * *"},
    {"@midnight", "0 0 0 * * *"},
    {"@weekly", "0 0 0 * * SUN"},
    {"@monthly", "0 0 0 1 * *"},
    {"@yearly", "0 0 0 1 1 *"},
    {"@annually", "0 0 0 1 1 *"},
}};

std::string_view expand_macro(std::string_view text) {
  if (!text.starts_with('@')) return text;
  for (const Macro& macro : macros) {
    if (equal_ignoring_case(text, macro.name)) return macro.expansion;
  }
  std::string reason = "expected one of";
  for (const Macro& macro : macros) reason.append(" ").append(macro.name);
  refuse("macro", text, reason);
}

struct Fields {
  Dialect dialect;
  std::string_view second, minute, hour, day, month, weekday;
};

Fields split_fields(std::string_view text) {
  std::vector<std::string_view> words = split(text, " \t");
  std::erase(words, std::string_view{});
  if (words.size() != 5 && words.size() != 6) {
    refuse(expression_subject, text,
           "expected 5 or 6 fields, found " + std::to_string(words.size()));
  }
  const Dialect dialect = words.size() == 6 ? Dialect::spring : Dialect::crontab;
  if (dialect == Dialect::crontab) words.insert(words.begin(), "0");
  const auto star_if_open = [](std::string_view word) { return word == "?" ? "*" : word; };
  return {.dialect = dialect,
          .second = words[0],
          .minute = words[1],
          .hour = words[2],
          .day = star_if_open(words[3]),
          .month = words[4],
          .weekday = star_if_open(words[5])};
}

// The cron daemon looks only at the first character, so `*/2` is a wildcard and `1-31` is not.
bool has_wildcard(std::string_view field, std::string_view other_field) {
  return field.starts_with('*') || other_field.starts_with('*');
}

}  // namespace

Pattern parse_expression(std::string_view expression) {
  const Fields fields = split_fields(expand_macro(checked_input(expression_subject, expression)));
  Pattern pattern{.seconds = parse_seconds(fields.second),
                  .minutes = parse_minutes(fields.minute),
                  .hours = parse_hours(fields.hour),
                  .days = parse_days(fields.day),
                  .months = parse_months(fields.month),
                  .follows_real_time = has_wildcard(fields.minute, fields.hour)};
  const DaySet weekdays = parse_weekdays(fields.weekday, fields.dialect);
  if (fields.dialect == Dialect::crontab && !has_wildcard(fields.day, fields.weekday)) {
    pattern.days |= weekdays;
  } else {
    pattern.days &= weekdays;
  }
  return pattern;
}

}  // namespace crewpool::cron
