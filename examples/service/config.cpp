#include "config.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <format>
#include <initializer_list>
#include <stdexcept>

#include "nesting.hpp"

namespace service {
namespace {

[[noreturn]] void refuse(const toml::source_region& where, std::string_view why) {
  throw std::runtime_error(std::format("line {}: {}", where.begin.line, why));
}

toml::table parse_toml(std::string_view text) {
  if (const auto line = line_of_excess_nesting(text)) {
    throw std::runtime_error(std::format(
        "line {}: too much nesting: over {} tables, arrays and dots", *line, max_nesting_marks));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    refuse(error.source(), error.description());
  }
}

void allow_only(const toml::table& table, std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : table) {
    if (std::ranges::contains(known, key.str())) continue;
    refuse(key.source(),
           std::format("unknown key {:.80?}; the keys here are {:n:s}", key.str(), known));
  }
}

template <class T>
const auto& required(const toml::table& table, std::string_view key, std::string_view kind) {
  const toml::node* node = table.get(key);
  if (node == nullptr) throw std::runtime_error(std::format("{} is missing", key));
  if (!node->is<T>()) refuse(node->source(), std::format("{} must be {}", key, kind));
  return *node->as<T>();
}

std::size_t count(const toml::table& table, std::string_view key) {
  const auto& number = required<std::int64_t>(table, key, "a whole number, without quotes");
  if (*number < 0) {
    refuse(number.source(), std::format("{} is {}, but cannot be negative", key, *number));
  }
  return static_cast<std::size_t>(*number);
}

// Whether the limits fit together is for the pool to judge.
crewpool::PoolLimits read_pool(const toml::table& table) {
  allow_only(table, {"core_threads", "max_threads", "queue_capacity", "keep_alive_seconds"});
  return {.core_threads = count(table, "core_threads"),
          .max_threads = count(table, "max_threads"),
          .queue_capacity = count(table, "queue_capacity"),
          .keep_alive = std::chrono::seconds(count(table, "keep_alive_seconds"))};
}

crewpool::Cron read_housekeeping(const toml::table& table) {
  allow_only(table, {"cron"});
  return crewpool::Cron(*required<std::string>(table, "cron", "text in quotes"));
}

}  // namespace

Config parse_config(std::string_view text) {
  const toml::table file = parse_toml(text);
  allow_only(file, {"pool", "housekeeping"});
  return {read_pool(required<toml::table>(file, "pool", "a table")),
          read_housekeeping(required<toml::table>(file, "housekeeping", "a table"))};
}

}  // namespace service
