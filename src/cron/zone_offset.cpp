#include "cron/zone_offset.hpp"

#include <cstddef>
#include <format>

#include "cron/text.hpp"

namespace crewpool::cron {
namespace {

struct WrittenOffset {
  bool ahead;  // of UTC
  int hours;
  int minutes;
};

std::optional<WrittenOffset> read_offset(std::string_view text) {
  if (equal_ignoring_case(text, "Z")) return WrittenOffset{true, 0, 0};
  const std::size_t sign = text.find_first_of("+-");
  if (sign == std::string_view::npos) return std::nullopt;
  const std::string_view base = trimmed(text.substr(0, sign));
  if (!base.empty() && !equal_ignoring_case(base, "UTC") && !equal_ignoring_case(base, "GMT")) {
    return std::nullopt;
  }
  Halves clock = cut_at(trimmed(text.substr(sign + 1)), ':');
  if (!clock.after && clock.before.size() == 4) {
    clock = {clock.before.substr(0, 2), clock.before.substr(2)};
  }
  const std::optional<int> hours = whole_number(clock.before);
  const std::optional<int> minutes = whole_number(clock.after.value_or("0"));
  if (!hours || !minutes) return std::nullopt;
  return WrittenOffset{text[sign] == '+', *hours, *minutes};
}

}  // namespace

std::optional<std::string> advice_for_offset(std::string_view text) {
  const std::optional<WrittenOffset> offset = read_offset(text);
  if (!offset) return std::nullopt;
  std::string advice =
      "an offset is not a zone; write the IANA name of a place, such as \"Europe/Rome\" or "
      "\"Asia/Kolkata\"";
  // The database has fixed zones only for whole hours, from 12 behind UTC to 14 ahead.
  if (offset->minutes != 0 || offset->hours > (offset->ahead ? 14 : 12)) return advice;
  if (offset->hours == 0) return advice + ", or \"UTC\"";
  return std::format("{}, or \"Etc/GMT{}{}\" to stay {} h {} UTC all year (its sign is reversed)",
                     advice, offset->ahead ? '-' : '+', offset->hours, offset->hours,
                     offset->ahead ? "ahead of" : "behind");
}

}  // namespace crewpool::cron
