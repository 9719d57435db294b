// crewpool_stress [--seconds N] [--seed S]
//
// Plays rounds with the seeds S, S + 1, ... until the time is up. Without a seed it draws one.

#include <charconv>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <optional>
#include <random>
#include <string_view>
#include <vector>

#include "stress/round.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {
namespace {

struct Settings {
  std::uint64_t seconds = 4;
  std::uint64_t seed = std::random_device()();
};

bool read_number(std::string_view text, std::uint64_t& number) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end;
}

std::optional<Settings> parse(const std::vector<std::string_view>& words) {
  Settings settings;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    if (i + 1 == words.size() || (words[i] != "--seconds" && words[i] != "--seed") ||
        !read_number(words[i + 1], words[i] == "--seed" ? settings.seed : settings.seconds)) {
      return std::nullopt;
    }
  }
  return settings;
}

// Returns the number of tasks.
std::uint64_t play_round(std::uint64_t seed) {
  const Watchdog watchdog(seed);
  Round round(seed);
  add_task_operations(round);
  add_control_operations(round);
  if (seed % 2 == 1) add_schedule_operations(round);  // the other rounds keep the exact audit
  if (seed % 3 == 1) add_compose_operations(round);
  round.play();
  return round.ledger.opened;
}

void play(const Settings& settings) {
  using Clock = std::chrono::steady_clock;
  std::cout << "seed " << settings.seed << std::endl;  // now, in case a sanitizer ends the run
  const Clock::time_point start = Clock::now();
  const std::chrono::duration<double> length(static_cast<double>(settings.seconds));
  std::uint64_t rounds = 0;
  std::uint64_t tasks = 0;
  do {
    tasks += play_round(settings.seed + rounds++);
  } while (Clock::now() - start < length);
  std::cout << tasks << " tasks in " << rounds << " rounds, each with exactly one fate\n";
}

}  // namespace
}  // namespace crewpool::stress

int main(int argc, char** argv) {
  const auto settings = crewpool::stress::parse({argv + 1, argv + argc});
  if (!settings) {
    std::cerr << "usage: crewpool_stress [--seconds N] [--seed S]\n";
    return 2;
  }
  crewpool::stress::play(*settings);
}
