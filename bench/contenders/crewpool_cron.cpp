// The next run of a parsed expression. jdk/cron/CronContender.java asks the same of the peers.
#include <crewpool/cron.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "harness/contender.hpp"
#include "harness/scatter.hpp"

namespace {

using std::chrono::seconds;

// Every peer reads these alike, and none of them runs in an hour that daylight saving moves. The
// sum of the waits from all starts, in seconds, was worked out with Python's zoneinfo.
struct Case {
  const char* expression;
  std::int64_t total_wait;
};
constexpr std::array cases{
    Case{"0 */5 6-22 * * ?", 4'216'696},
    Case{"0 30 9 ? * MON-FRI", 80'772'496},
    Case{"0 0 12 1 * ?", 1'329'551'296},
    Case{"0 10,40 8,18 15 JAN,APR,JUL,OCT ?", 3'956'738'296},
};
constexpr std::size_t starts = 1'000;

// In the ten years from 2024.
std::chrono::sys_seconds start(std::size_t index) {
  const auto offset = static_cast<std::int64_t>(bench::scatter(index) * 315'360'000);
  return std::chrono::sys_seconds(seconds(1'704'067'200 + offset));
}

bench::Figures next_runs() {
  double time = 0;
  for (const Case& each : cases) {
    const crewpool::Cron cron(each.expression, "Europe/Amsterdam");
    const bench::Stopwatch stopwatch;
    seconds total{};
    for (std::size_t i = 0; i < starts; ++i) total += cron.next(start(i)).value() - start(i);
    time += stopwatch.wall_per(starts * cases.size());
    bench::require(total.count() == each.total_wait, "a next run was wrong");
  }
  return {{"time", time}};
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Rows rows{{"cron-next", [] { return bench::median_of(next_runs); }}};
  return bench::contender_main(argc, argv, {rows});
}
