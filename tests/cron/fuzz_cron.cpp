// libFuzzer entry point for the parser and Cron::next. CONTRIBUTING.md says how to run it.
//
// An input is an expression, then optionally "|" and a zone, then optionally "|" and up to eight
// bytes of a time. Being text, inputs are easy to read and to write by hand. Each is tried in
// every dialect.
#include <crewpool/cron.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <format>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace {

using namespace std::chrono_literals;
using crewpool::CronDialect;
using std::chrono::sys_seconds;

void require(bool condition, std::string_view promise) {
  if (condition) return;
  std::cerr << "broken promise: " << promise << '\n';
  std::abort();
}

std::string_view take_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find('|'));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

sys_seconds time_from(std::string_view bytes) {
  std::uint64_t bits = 0;
  for (const char byte : bytes) bits = bits << 8 | static_cast<unsigned char>(byte);
  return sys_seconds(std::chrono::seconds(static_cast<std::int64_t>(bits)));
}

std::optional<crewpool::Cron> parse(std::string_view expression, std::string_view zone,
                                    CronDialect dialect) {
  try {
    return crewpool::Cron(expression, zone.empty() ? "UTC" : zone, dialect);
  } catch (const std::invalid_argument& error) {
    const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
    require(std::ranges::all_of(std::string_view(error.what()), is_printable),
            "messages are printable");
    return std::nullopt;
  }
}

void check_runs(const crewpool::Cron& cron, sys_seconds after) {
  for (int i = 0; i < 4; ++i) {
    const auto run = cron.next(after);
    if (!run) return;
    require(*run > after, "a run is strictly later");
    // Far enough in the future, there is no answer to compare with.
    require(cron.next(*run - 1s).value_or(*run) == *run, "a run does not depend on the start");
    after = *run;
  }
}

void check_round_trip(const crewpool::Cron& cron, sys_seconds after) {
  const auto copy = parse(std::format("{}", cron), "", cron.dialect());
  constexpr std::size_t room_beside_a_prefix = 980;
  if (!copy && cron.expression().size() > room_beside_a_prefix) return;
  require(copy && copy->next(after) == cron.next(after), "formatted text reads back");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string_view expression = take_part(input);
  const std::string_view zone = take_part(input);
  using enum CronDialect;
  for (const CronDialect dialect : {automatic, crontab, spring, quartz, kubernetes, aws}) {
    const auto cron = parse(expression, zone, dialect);
    if (!cron) continue;
    check_runs(*cron, time_from(input));
    check_round_trip(*cron, time_from(input));
  }
  return 0;
}
