#include "cron/form.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <ranges>
#include <vector>

#include "cron/ambiguity.hpp"
#include "cron/dialect.hpp"
#include "cron/macro.hpp"
#include "cron/text.hpp"

namespace crewpool::cron {
namespace {

using Words = std::vector<std::string_view>;

Words words_of(std::string_view text) {
  Words words = split(text, " \t");
  std::erase(words, std::string_view{});
  return words;
}

std::string joined(const Words& words) {
  std::string text;
  for (const std::string_view word : words) text.append(text.empty() ? "" : " ").append(word);
  return text;
}

// What stands between the parentheses, if `text` is `function(...)`.
std::optional<std::string_view> argument_of(std::string_view function, std::string_view text) {
  const auto [name, rest] = cut_at(text, '(');
  if (!rest || !equal_ignoring_case(trimmed(name), function)) return std::nullopt;
  if (!rest->ends_with(')')) refuse(expression_subject, text, "expected \")\" at the end");
  return trimmed(rest->substr(0, rest->size() - 1));
}

// A path or a shell variable. Quartz's `/5` is neither.
bool is_command(std::string_view word) {
  return word.find_first_of("/.$~") == 0 && word.find_first_of("0123456789") != 1;
}

// Text that people find where they find cron expressions, and that is something else.
void refuse_lookalikes(std::string_view text) {
  const Words words = words_of(text);
  if (argument_of("rate", text) || (!words.empty() && equal_ignoring_case(words[0], "@every"))) {
    refuse(expression_subject, text, "this is an interval; use Scheduler::schedule_at_fixed_rate");
  }
  if (argument_of("at", text)) {
    refuse(expression_subject, text, "this is a single time; use Scheduler::schedule_at");
  }
  if (std::ranges::any_of(words | std::views::drop(5), is_command)) {
    refuse(expression_subject, text, "a command follows the fields; leave it out");
  }
}

// Requires a number of words that the dialect allows.
Fields assign_fields(Words words, const Dialect& dialect) {
  if (!dialect.has_second) words.insert(words.begin(), "0");
  words.resize(7, "*");
  return {&dialect, words[0], words[1], words[2], words[3], words[4], words[5], words[6]};
}

Form named_form(std::string_view text, const Words& words, CronDialect named) {
  const Dialect& dialect = traits_of(named);
  if (words.size() < dialect.min_fields || words.size() > dialect.max_fields) {
    refuse(expression_subject, text,
           std::format("expected {}'s {}{} fields ({}), found {}", dialect.name, dialect.min_fields,
                       dialect.max_fields > dialect.min_fields
                           ? std::format(" or {}", dialect.max_fields)
                           : "",
                       dialect.layout, words.size()));
  }
  return {named, joined(words), assign_fields(words, dialect)};
}

Form inferred_form(std::string_view text) {
  Words words = words_of(text);
  if (words.size() == 5) return named_form(text, words, CronDialect::crontab);
  if (words.size() == 6) {
    Form form = named_form(text, words, CronDialect::spring);
    refuse_if_ambiguous(form.fields);
    return form;
  }
  if (words.size() != 7) {
    refuse(expression_subject, text,
           std::format("expected 5, 6 or 7 fields, found {}", words.size()));
  }
  // Quartz insists on a `?`, but every reader of seven fields takes this weekday for any.
  if (words[5] == "*" && words[3] != "?") words[5] = "?";
  return named_form(text, words, CronDialect::quartz);
}

Form macro_form(std::string_view text, CronDialect named) {
  if (named == CronDialect::automatic) named = CronDialect::crontab;
  const Dialect& dialect = traits_of(named);
  if (!dialect.has_macros) refuse("macro", text, std::format("{} has no macros", dialect.name));
  return {named, std::string(text),
          assign_fields(words_of(expand_macro(text)), traits_of(CronDialect::spring))};
}

}  // namespace

Form read_form(std::string_view text, CronDialect named) {
  refuse_lookalikes(text);
  if (text.starts_with('@')) return macro_form(text, named);
  if (const auto fields = argument_of("cron", text)) {
    if (named != CronDialect::automatic && named != CronDialect::aws) {
      refuse(expression_subject, text,
             std::format("cron(...) is AWS's form, not {}'s", traits_of(named).name));
    }
    Form form = named_form(text, words_of(*fields), CronDialect::aws);
    form.text = std::format("cron({})", form.text);
    return form;
  }
  return named == CronDialect::automatic ? inferred_form(text)
                                         : named_form(text, words_of(text), named);
}

}  // namespace crewpool::cron
