#include "cron/field.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cron/names.hpp"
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
  int length = values.last - values.first + 1;      // in distinct values
  bool is_cycle = true;
};

// Where Sunday has two numbers, SUN is one of them, and may stand at the other end of a range too.
Range let_sunday_open(Range days) { return {days.first % 7, days.last}; }
Range let_sunday_close(Range days) {
  return days.first > 0 && days.last == 0 ? Range{days.first, 7} : days;
}

constexpr Syntax second_syntax{"second", {0, 59}};
constexpr Syntax minute_syntax{"minute", {0, 59}};
constexpr Syntax hour_syntax{"hour", {0, 23}};
constexpr Syntax day_syntax{"day", {1, 31}};
constexpr Syntax month_syntax{"month", {1, 12}, 1, month_names};
constexpr Syntax year_syntax{
    .name = "year", .values = {YearSet::earliest, YearSet::latest}, .is_cycle = false};

Syntax weekday_syntax(Week week) {
  const std::span from_sunday = std::span(weekday_names).first(7);
  const std::span from_monday = std::span(weekday_names).last(7);
  switch (week) {
    case Week::monday_1_to_sunday_7:
      return {"weekday", {0, 7}, 1, from_monday, let_sunday_open, 7};
    case Week::sunday_0_to_sunday_7:
      return {"weekday", {0, 7}, 0, from_sunday, let_sunday_close, 7};
    case Week::sunday_0_to_saturday_6:
      return {"weekday", {0, 6}, 0, from_sunday};
    case Week::sunday_1_to_saturday_7:
      return {"weekday", {1, 7}, 1, from_sunday};
  }
  std::unreachable();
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
  Field(const Syntax& syntax, const Dialect& dialect, std::string_view text)
      : syntax_(syntax), dialect_(dialect), text_(text) {}

  template <class Set>
  Set as() const {
    Set all;
    for (const std::string_view item : split(text_, ",")) insert_item(all, item);
    return all;
  }

  DaySet as_days() const {
    DaySet all;
    ValueSet plain;
    for (const std::string_view item : day_items()) {
      if (const auto days = day_rule(item)) {
        require_day_rules();
        all |= *days;
      } else {
        insert_item(plain, item);
      }
    }
    all |= DaySet::on_days(plain);
    return all;
  }

  Weekdays as_weekdays() const {
    constexpr int quartz_saturday = 7;
    const int sunday_number = value("SUN");
    Weekdays all;
    const auto add = [&](int number, int ordinal) {
      if (ordinal != Weekdays::every) require_day_rules();
      all.insert(number - sunday_number + 7, ordinal);
    };
    for (const std::string_view item : day_items()) {
      if (const auto [weekday, ordinal] = cut_at(item, '#'); ordinal) {
        const int checked_weekday = value(weekday);
        add(checked_weekday, number(*ordinal, "an ordinal", {1, 5}));
      } else if (const auto stem = stem_before(item, "L")) {
        add(value(*stem), Weekdays::last);
      } else if (dialect_.has_quartz_items && equal_ignoring_case(item, "L")) {
        add(quartz_saturday, Weekdays::every);
      } else {
        for_each_value(item, [&](int each) { add(each, Weekdays::every); });
      }
    }
    return all;
  }

 private:
  std::vector<std::string_view> day_items() const { return split(text_ == "?" ? "*" : text_, ","); }

  // The days of an item with L or W.
  std::optional<DaySet> day_rule(std::string_view item) const {
    const std::optional<std::string_view> stem = stem_before(item, "W");
    const auto [head, offset] = cut_at(stem.value_or(item), '-');
    if (!equal_ignoring_case(head, "L")) {
      return stem ? std::optional(DaySet::nearest_workday(value(*stem))) : std::nullopt;
    }
    const int days_earlier = offset ? number(*offset, "an offset", {1, 30}) : 0;
    if (!stem) return DaySet::before_last_day(days_earlier);
    if (offset && !dialect_.has_quartz_items) fail("L-nW needs CronDialect::quartz");
    return DaySet::workday_before_last_day(days_earlier);
  }

  void require_day_rules() const {
    if (!dialect_.has_day_rules) fail(std::format("{} has no L, W or #", dialect_.name));
  }

  void insert_item(auto& set, std::string_view item) const {
    for_each_value(item, [&](int each) { set.insert(each); });
  }

  void for_each_value(std::string_view item, auto visit) const {
    const auto [bounds, step_text] = cut_at(item, '/');
    const auto [first, last] = range(bounds, step_text.has_value());
    const int stride = step_text ? step(*step_text) : 1;
    for (int next = first; next <= last; next += stride) {
      visit(next > syntax_.values.last ? next - syntax_.length : next);
    }
  }

  // A range that wraps ends beyond the field's last value.
  Range range(std::string_view text, bool has_step) const {
    if (text == "*" || (text == "?" && dialect_.question_mark_is_star) ||
        (text.empty() && has_step && dialect_.has_quartz_items)) {
      return {syntax_.star_start, syntax_.values.last};
    }
    const auto [first_text, last_text] = cut_at(text, '-');
    const int first = value(first_text);
    if (!last_text) return {first, has_step ? syntax_.values.last : first};
    const Range result = syntax_.interpret({first, value(*last_text)});
    if (result.first <= result.last) return result;
    if (!syntax_.is_cycle || !dialect_.has_quartz_items) {
      fail(std::format("the range {} runs backwards{}", in_quotes(text),
                       syntax_.is_cycle ? "; split it in two, since only CronDialect::quartz and "
                                          "CronDialect::aws let a range wrap"
                                        : ""));
    }
    return {result.first, result.last + syntax_.length};
  }

  // A longer step would select only its first value: `*/90` minutes would run hourly.
  int step(std::string_view text) const {
    if (whole_number(text) > syntax_.length) {
      fail(
          std::format("the step {} is longer than the field's {} values, and a step starts afresh "
                      "with the field; for an interval, use Scheduler::schedule_at_fixed_rate",
                      text, syntax_.length));
    }
    return number(text, "a step", {1, syntax_.length});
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
    const std::optional<int> result = whole_number(text);
    if (!result || *result < allowed.first || *result > allowed.last) {
      fail(std::format("expected {} from {} to {}, found {}", expected, allowed.first, allowed.last,
                       in_quotes(text)));
    }
    return *result;
  }

  [[noreturn]] void fail(const std::string& reason) const {
    refuse(std::string(syntax_.name) + " field", text_, reason);
  }

  Syntax syntax_;
  const Dialect& dialect_;
  std::string_view text_;
};

}  // namespace

ValueSet parse_seconds(std::string_view text, const Dialect& dialect) {
  return Field(second_syntax, dialect, text).as<ValueSet>();
}

ValueSet parse_minutes(std::string_view text, const Dialect& dialect) {
  return Field(minute_syntax, dialect, text).as<ValueSet>();
}

ValueSet parse_hours(std::string_view text, const Dialect& dialect) {
  return Field(hour_syntax, dialect, text).as<ValueSet>();
}

DaySet parse_days(std::string_view text, const Dialect& dialect) {
  return Field(day_syntax, dialect, text).as_days();
}

ValueSet parse_months(std::string_view text, const Dialect& dialect) {
  return Field(month_syntax, dialect, text).as<ValueSet>();
}

Weekdays parse_weekdays(std::string_view text, const Dialect& dialect) {
  return Field(weekday_syntax(dialect.week), dialect, text).as_weekdays();
}

YearSet parse_years(std::string_view text, const Dialect& dialect) {
  return Field(year_syntax, dialect, text).as<YearSet>();
}

bool has_open_item(std::string_view text) {
  return std::ranges::any_of(split(text, ","), [](std::string_view item) {
    const auto [bounds, step] = cut_at(item, '/');
    return (bounds == "*" || bounds == "?") && (!step || whole_number(*step) == 1);
  });
}

}  // namespace crewpool::cron
