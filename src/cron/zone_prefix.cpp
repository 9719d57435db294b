#include "cron/zone_prefix.hpp"

#include "cron/text.hpp"

namespace crewpool::cron {
namespace {

std::string_view unquoted(std::string_view word) {
  const bool quoted = word.size() >= 2 && (word.starts_with('"') || word.starts_with('\'')) &&
                      word.ends_with(word.front());
  return quoted ? word.substr(1, word.size() - 2) : word;
}

}  // namespace

Prefixed split_zone_prefix(std::string_view text) {
  const auto [before, after] = cut_at(text, '=');
  const std::string_view variable = trimmed(before);
  // An `=` after several words belongs to a command, and read_form() says so.
  if (!after || variable.find_first_of(padding) != std::string_view::npos) {
    return {std::nullopt, text};
  }
  if (!equal_ignoring_case(variable, "CRON_TZ") && !equal_ignoring_case(variable, "TZ")) {
    refuse(expression_subject, text, "only CRON_TZ= or TZ= may come before the fields");
  }
  const std::string_view value = trimmed(*after);
  const std::string_view zone = value.substr(0, value.find_first_of(padding));
  const std::string_view rest = trimmed(value.substr(zone.size()));
  if (rest.substr(0, rest.find_first_of(padding)).contains('=')) {
    refuse(expression_subject, text, "only one CRON_TZ= or TZ= may come before the fields");
  }
  return {unquoted(zone), rest};
}

}  // namespace crewpool::cron
