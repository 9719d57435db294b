#include "cron/macro.hpp"

#include <array>
#include <string>

#include "cron/text.hpp"

namespace crewpool::cron {
namespace {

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

}  // namespace

std::string_view expand_macro(std::string_view text) {
  for (const Macro& macro : macros) {
    if (equal_ignoring_case(text, macro.name)) return macro.expansion;
  }
  std::string reason = "expected one of";
  for (const Macro& macro : macros) reason.append(" ").append(macro.name);
  refuse("macro", text, reason);
}

}  // namespace crewpool::cron
