#include "cron/weekdays.hpp"

#include <array>
#include <cstddef>
#include <string_view>

#include "cron/names.hpp"

namespace crewpool::cron {
namespace {

constexpr std::array<std::string_view, 7> weekday_words{
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
constexpr std::array<std::string_view, 7> ordinal_words{
    "", "the first ", "the second ", "the third ", "the fourth ", "the fifth ", "the last "};
constexpr std::array<std::string_view, 7> ordinal_marks{"", "#1", "#2", "#3", "#4", "#5", "L"};

std::string_view entry(const auto& table, int index) {
  return table[static_cast<std::size_t>(index)];
}

}  // namespace

DaySet Weekdays::days() const {
  DaySet all;
  ValueSet plain;
  for (const auto [ordinal, weekday] : items_) {
    if (ordinal == every) {
      plain.insert(weekday);
    } else {
      all |=
          ordinal == last ? DaySet::last_weekday(weekday) : DaySet::nth_weekday(weekday, ordinal);
    }
  }
  all |= DaySet::on_weekdays(plain);
  return all;
}

std::string Weekdays::in_words() const {
  std::string text;
  for (const auto [ordinal, weekday] : items_) {
    if (!text.empty()) text += ", ";
    text.append(entry(ordinal_words, ordinal)).append(entry(weekday_words, weekday));
  }
  return text;
}

std::string Weekdays::as_field() const {
  std::string text;
  for (const auto [ordinal, weekday] : items_) {
    if (!text.empty()) text += ',';
    text.append(entry(weekday_names, weekday)).append(entry(ordinal_marks, ordinal));
  }
  return text;
}

}  // namespace crewpool::cron
