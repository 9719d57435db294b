// Cron while the program reloads the tz database, which these tests write themselves.
#include <crewpool/cron.hpp>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <latch>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "cron/folder.hpp"
#include "cron/helpers.hpp"

namespace {

int database_reads = 0;

const std::filesystem::path& database_folder() {
  static const crewpool::test::Folder folder;
  return folder.path;
}

const char* open_database() {
  ++database_reads;
  return database_folder().c_str();
}

}  // namespace

// NOLINTBEGIN: the standard libraries choose these names
#ifdef _LIBCPP_VERSION
_LIBCPP_BEGIN_NAMESPACE_STD
namespace chrono {
string_view __libcpp_tzdb_directory() { return open_database(); }
}  // namespace chrono
_LIBCPP_END_NAMESPACE_STD
#else
namespace __gnu_cxx {
const char* zoneinfo_dir_override() { return open_database(); }
}  // namespace __gnu_cxx
#endif
// NOLINTEND

namespace crewpool::test {
namespace {

// Makes `zones`, in the format of tzdata.zi, the newest database.
void install(std::string_view zones) {
  static int version = 0;
  std::ofstream(database_folder() / "tzdata.zi") << "# version test" << ++version << '\n' << zones;
  std::ofstream(database_folder() / "leapseconds") << "# none\n";
  std::ofstream(database_folder() / "leap-seconds.list") << "2272060800 10\n";
  std::chrono::reload_tzdb();
}

std::string first_run(const Cron& cron) { return show(cron.next(at("2024-01-01"))); }

TEST(CronReload, UtcNeedsNoDatabase) {
  const int reads_before = database_reads;
  expect_runs_in("etc/utc", "@daily", "2024-01-01", {"2024-01-02"});
  EXPECT_EQ(database_reads, reads_before);
}

TEST(CronReload, AnExistingCronTakesTheNewRules) {
  install("Z Test/Town 1 - A\n");
  const Cron cron("0 12 * * *", "test/town");
  EXPECT_EQ(first_run(cron), show(at("2024-01-01 12:00+01")));
  install("Z Test/Town 3 - A\n");
  EXPECT_EQ(first_run(cron), show(at("2024-01-01 12:00+03")));
}

TEST(CronReload, ALinkThatBecomesAZoneIsFollowed) {
  install("Z Test/Town 1 - A\nL Test/Town Test/Village\n");
  const Cron cron("0 12 * * *", "Test/Village");
  install("Z Test/Town 1 - A\nZ Test/Village 2 - B\n");
  EXPECT_EQ(first_run(cron), show(at("2024-01-01 12:00+02")));
}

TEST(CronReload, ADroppedZoneKeepsItsRulesEvenIfTheirDatabaseIsErased) {
  install("Z Test/Town 1 - A\n");
  const Cron cron("0 12 * * *", "Test/Town");
  install("Z Test/City 5 - A\n");
  auto& databases = std::chrono::get_tzdb_list();
  databases.erase_after(databases.begin());

  EXPECT_EQ(first_run(cron), show(at("2024-01-01 12:00+01")));
  expect_error(error_of("@daily", "Test/Town"),
               "no such IANA zone in tz database \"" + databases.front().version + '"');
  EXPECT_EQ(error_of("@daily", "Test/City"), "accepted");
}

TEST(CronReload, AJobKeepsItsPlannedRunAndThenTakesTheNewRules) {
  install("Z Test/Town 1 - A\n");
  std::vector<std::string> runs;
  ManualClock clock(at("2024-01-01"));
  Scheduler scheduler({.clock = &clock});
  const auto job = scheduler.schedule(Cron("0 12 * * *", "Test/Town"), [&] {
    runs.push_back(show(std::chrono::floor<std::chrono::seconds>(scheduler.wall_now())));
  });
  install("Z Test/Town 3 - A\n");
  clock.advance(48h);
  EXPECT_EQ(runs, (std::vector{show(at("2024-01-01 12:00+01")), show(at("2024-01-02 12:00+03"))}));
}

TEST(CronReload, ThreadsTakeUpTheNewRulesTogether) {
  install("Z Test/Town 1 - A\n");
  const Cron cron("0 12 * * *", "Test/Town");
  install("Z Test/Town 3 - A\n");
  std::vector<std::string> runs(4);
  std::latch ready(std::ssize(runs));
  std::vector<std::jthread> threads;
  threads.reserve(runs.size());
  for (std::string& run : runs) {
    threads.emplace_back([&] {
      ready.arrive_and_wait();
      run = first_run(cron);
    });
  }
  threads.clear();
  EXPECT_EQ(runs, std::vector(4, show(at("2024-01-01 12:00+03"))));
}

}  // namespace
}  // namespace crewpool::test
