// crewpool_stress [--seconds N] [--seed S] [--torrent T]
//
// Plays rounds with the seeds S, S + 1, ... until the time is up. Without a seed it draws one.
// In every fourth, threads also submit torrents of up to T tasks, as fast as they can. Each round
// is followed by some of journeys and one of flow control, which are far shorter.

#include <charconv>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <iostream>
#include <map>
#include <optional>
#include <random>
#include <string_view>
#include <vector>

#include "stress/flow_round.hpp"
#include "stress/journey.hpp"
#include "stress/round.hpp"
#include "stress/verdict.hpp"

namespace crewpool::stress {
namespace {

struct Settings {
  std::uint64_t seconds = 4;
  std::uint64_t seed = std::random_device()();
  std::uint64_t torrent = 10'000;
};

bool read_number(std::string_view text, std::uint64_t& number) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end;
}

std::optional<Settings> parse(const std::vector<std::string_view>& words) {
  Settings settings;
  const std::map<std::string_view, std::uint64_t*> options{{"--seconds", &settings.seconds},
                                                           {"--seed", &settings.seed},
                                                           {"--torrent", &settings.torrent}};
  for (std::size_t i = 0; i < words.size(); i += 2) {
    if (i + 1 == words.size() || !options.contains(words[i]) ||
        !read_number(words[i + 1], *options.at(words[i]))) {
      return std::nullopt;
    }
  }
  return settings;
}

Fates play_round(std::uint64_t seed, std::size_t longest_torrent) {
  const Watchdog watchdog(seed);
  const bool torrential = seed % 4 == 0;
  Round round(seed, /*roomy=*/torrential);
  add_task_operations(round);
  if (torrential) add_torrent_operations(round, longest_torrent);
  add_control_operations(round);
  if (seed % 2 == 1) add_schedule_operations(round);  // the other rounds keep the exact audit
  if (seed % 3 == 1) add_compose_operations(round);
  round.play();
  return round.ledger.fates();
}

PieceFates play_journey_rounds(std::uint64_t seed) {
  const Watchdog watchdog(seed);
  Random random(seed);
  PieceFates pieces;
  for (int round = 0; round < 8; ++round) pieces += play_journeys(random.next());
  return pieces;
}

void play(const Settings& settings) {
  using Clock = std::chrono::steady_clock;
  std::cout << "seed " << settings.seed << '\n' << std::flush;  // a sanitizer may end the run
  const Clock::time_point start = Clock::now();
  const std::chrono::duration<double> length(static_cast<double>(settings.seconds));
  std::uint64_t rounds = 0;
  Fates tasks;
  PieceFates pieces;
  FlowFates flows;
  do {
    const std::uint64_t seed = settings.seed + rounds++;
    tasks += play_round(seed, settings.torrent);
    pieces += play_journey_rounds(seed);
    const Watchdog watchdog(seed);
    play_flows(seed, flows);
  } while (Clock::now() - start < length);
  std::cout << tasks.total() << " tasks in " << rounds << " rounds and "
            << std::clock() / CLOCKS_PER_SEC
            << " CPU-seconds, each with exactly one fate: " << tasks.ran << " ran, "
            << tasks.refused << " refused, " << tasks.withdrawn << " cancelled or handed back, "
            << tasks.vanished << " discarded or expired\n"
            << pieces.total() << " pieces of journeys: " << pieces.ran << " ran, "
            << pieces.cancelled << " cancelled on request, " << pieces.failed
            << " skipped after an error that was read or reported\n"
            << flows.received + flows.taken_back << " items: " << flows.received << " received, "
            << flows.taken_back << " taken back; " << flows.permits << " permits held\n";
}

}  // namespace
}  // namespace crewpool::stress

int main(int argc, char** argv) {
  const auto settings = crewpool::stress::parse({argv + 1, argv + argc});
  if (!settings) {
    std::cerr << "usage: crewpool_stress [--seconds N] [--seed S] [--torrent T]\n";
    return 2;
  }
  crewpool::stress::play(*settings);
}
