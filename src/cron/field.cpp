#include "cron/field.hpp"

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <format>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <system_error>

#include "cron/text.hpp"

namespace crewpool::cron {
namespace {

struct Range {
  int first;
  int last;
};

Range as_written(Range range) { return range; }

struct Syntax {
  std::string_view name;
  Range values;
  int star_start = values.first;
  std::span<const std::string_view> value_names{};  // of the values from star_start on
  Range (*interpret)(Range) = as_written;           // applied to `a-b`
};

constexpr std::array<std::string_view, 12> month_names{"jan", "feb", "mar", "apr", "may", "jun",
                                                       "jul", "aug", "sep", "oct", "nov", "dec"};
constexpr std::array<std::string_view, 8> weekday_names{"sun", "mon", "tue", "wed",
                                                        "thu", "fri", "sat", "sun"};

// Each dialect gives SUN one number, and lets it stand at the other end of a range too.
Range let_sunday_open(Range days) { return {days.first % 7, days.last}; }
Range let_sunday_close(Range days) {
  return days.first > 0 && days.last == 0 ? Range{days.first, 7} : days;
}

constexpr Syntax second_syntax{"second", {0, 59}};
constexpr Syntax minute_syntax{"minute", {0, 59}};
constexpr Syntax hour_syntax{"hour", {0, 23}};
constexpr Syntax day_syntax{"day", {1, 31}};
constexpr Syntax month_syntax{"month", {1, 12}, 1, month_names};
constexpr Syntax spring_weekday_syntax{
    "weekday", {0, 7}, 1, std::span(weekday_names).subspan(1), let_sunday_open};
constexpr Syntax crontab_weekday_syntax{"weekday", {0, 7}, 0, weekday_names, let_sunday_close};

struct Halves {
  std::string_view before;
  std::optional<std::string_view> after;  // absent if the mark is
};

Halves cut_at(std::string_view text, char mark) {
  const std::size_t position = text.find(mark);
  if (position == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, position), text.substr(position + 1)};
}

// What comes before a final `letter`, if `text` ends with one.
std::optional<std::string_view> stem_before(std::string_view text, std::string_view letter) {
  if (text.size() <= letter.size()) return std::nullopt;
  const std::string_view stem = text.substr(0, text.size() - letter.size());
  if (!equal_ignoring_case(text.substr(stem.size()), letter)) return std::nullopt;
  return stem;
}

// One field's text with its syntax, so that every error can name both.
class Field {
 public:
  Field(const Syntax& syntax, std::string_view text) : syntax_(syntax), text_(text) {}

  ValueSet as_values() const { return union_of(&Field::plain_item); }
  DaySet as_days() const { return union_of(&Field::day_item); }
  DaySet as_weekdays() const { return union_of(&Field::weekday_item); }

 private:
  template <class Set>
  Set union_of(Set (Field::*read_item)(std::string_view) const) const {
    Set all;
    for (const std::string_view item : split(text_, ",")) all |= (this->*read_item)(item);
    return all;
  }

  DaySet day_item(std::string_view item) const {
    if (equal_ignoring_case(item, "LW")) return DaySet::last_workday();
    if (const auto day = stem_before(item, "W")) return DaySet::nearest_workday(value(*day));
    if (const auto [head, offset] = cut_at(item, '-'); equal_ignoring_case(head, "L")) {
      return DaySet::before_last_day(offset ? number(*offset, "an offset", {1, 30}) : 0);
    }
    return DaySet::on_days(plain_item(item));
  }

  DaySet weekday_item(std::string_view item) const {
    if (const auto [weekday, ordinal] = cut_at(item, '#'); ordinal) {
      const int checked_weekday = value(weekday);
      return DaySet::nth_weekday(checked_weekday, number(*ordinal, "an ordinal", {1, 5}));
    }
    if (const auto weekday = stem_before(item, "L")) return DaySet::last_weekday(value(*weekday));
    return DaySet::on_weekdays(plain_item(item));
  }

  ValueSet plain_item(std::string_view item) const {
    const auto [bounds, step_text] = cut_at(item, '/');
    const auto [first, last] = range(bounds, step_text.has_value());
    const int step =
        step_text ? number(*step_text, "a step", {1, std::numeric_limits<int>::max()}) : 1;
    ValueSet values;
    // The counter is wide enough to take the largest step.
    for (std::int64_t next = first; next <= last; next += step) {
      values.insert(static_cast<int>(next));
    }
    return values;
  }

  Range range(std::string_view text, bool has_step) const {
    if (text == "*") return {syntax_.star_start, syntax_.values.last};
    const auto [first_text, last_text] = cut_at(text, '-');
    const int first = value(first_text);
    if (!last_text) return {first, has_step ? syntax_.values.last : first};
    const Range result = syntax_.interpret({first, value(*last_text)});
    if (result.first > result.last) fail("the range " + in_quotes(text) + " runs backwards");
    return result;
  }

  int value(std::string_view text) const {
    int named_value = syntax_.star_start;
    for (const std::string_view name : syntax_.value_names) {
      if (equal_ignoring_case(text, name)) return named_value;
      ++named_value;
    }
    const bool has_names = !syntax_.value_names.empty();
    return number(text, has_names ? "a three-letter name or a number" : "a number", syntax_.values);
  }

  int number(std::string_view text, std::string_view expected, Range allowed) const {
    const char* const end = text.data() + text.size();
    int result = 0;
    const auto [stop, error] = std::from_chars(text.data(), end, result);
    const bool is_number = error == std::errc{} && stop == end && !text.starts_with('-');
    if (!is_number || result < allowed.first || result > allowed.last) {
      fail(std::format("expected {} from {} to {}, found {}", expected, allowed.first, allowed.last,
                       in_quotes(text)));
    }
    return result;
  }

  [[noreturn]] void fail(const std::string& reason) const {
    refuse(std::string(syntax_.name) + " field", text_, reason);
  }

  const Syntax& syntax_;
  std::string_view text_;
};

}  // namespace

ValueSet parse_seconds(std::string_view text) { return Field(second_syntax, text).as_values(); }
ValueSet parse_minutes(std::string_view text) { return Field(minute_syntax, text).as_values(); }
ValueSet parse_hours(std::string_view text) { return Field(hour_syntax, text).as_values(); }
DaySet parse_days(std::string_view text) { return Field(day_syntax, text).as_days(); }
ValueSet parse_months(std::string_view text) { return Field(month_syntax, text).as_values(); }

DaySet parse_weekdays(std::string_view text, Dialect dialect) {
  const Syntax& syntax =
      dialect == Dialect::spring ? spring_weekday_syntax : crontab_weekday_syntax;
  return Field(syntax, text).as_weekdays();
}

}  // namespace crewpool::cron
