// How a Cron finds its zone: by name, by TZ, or from the system's file.
#include <crewpool/cron.hpp>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <gtest/gtest.h>

#include "cron/folder.hpp"
#include "cron/helpers.hpp"
#include "cron/local_zone.hpp"

namespace crewpool::test {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): these tests start no threads
class ScopedTz {
 public:
  explicit ScopedTz(const std::string& value) {
    if (const char* old = std::getenv("TZ")) old_ = old;
    set(value.c_str());
  }
  ScopedTz(const ScopedTz&) = delete;
  ScopedTz& operator=(const ScopedTz&) = delete;
  ~ScopedTz() { set(old_ ? old_->c_str() : nullptr); }

 private:
  static void set(const char* value) {
#ifdef _WIN32
    _putenv_s("TZ", value != nullptr ? value : "");
#else
    value != nullptr ? setenv("TZ", value, 1) : unsetenv("TZ");
#endif
  }

  std::optional<std::string> old_;
};
// NOLINTEND(concurrency-mt-unsafe)

TEST(CronZone, CaseAndBlanksDoNotMatter) {
  expect_runs_in(" asia/KATHMANDU\r\n", "@daily", "2024-01-01", {"2024-01-02 00:00+05:45"});
  expect_runs_in("america/argentina/salta", "@daily", "2024-01-01", {"2024-01-01 00:00-03"});
  expect_runs_in("etc/utc", "@daily", "2024-01-01", {"2024-01-02"});
}

TEST(CronZone, OnlyIanaNamesAreAccepted) {
  for (const std::string zone :
       {"", "Mars/Olympus", "Europe", "Europe/", "Europe//Paris", "Europe/Paris/", "./UTC",
        "Europe/../UTC", "/usr/share/zoneinfo/UTC", "file:UTC", "libc:UTC", "Fixed/UTC+01:00:00",
        "localtime", "posixrules", "posix/Europe/Paris", "right/UTC", "zone.tab"}) {
    expect_error(error_of("@daily", zone), "time zone \"" + zone + '"');
  }
  expect_error(error_of("@daily", std::string_view("UTC\0x", 5)), R"("UTC\x00x")");
}

TEST(CronZone, AnOffsetIsToldWhatToWrite) {
  for (const auto& [zone, advice] : {std::pair{"+02:00", "\"Etc/GMT-2\" to stay 2 h ahead of UTC"},
                                     {"utc+2", "\"Etc/GMT-2\""},
                                     {"-0500", "\"Etc/GMT+5\" to stay 5 h behind UTC"},
                                     {"GMT +14", "\"Etc/GMT-14\""},
                                     {"Z", "or \"UTC\""}}) {
    expect_error(error_of("@daily", zone), advice);
  }
  for (const char* zone : {"+05:30", "-13"}) {
    EXPECT_TRUE(error_of("@daily", zone).ends_with("or \"Asia/Kolkata\"")) << zone;
  }
  expect_runs_in("Etc/GMT-2", "@daily", "2024-01-01", {"2024-01-02 00:00+02"});
}

TEST(CronZone, CanBeATimeZone) {
  const std::chrono::time_zone* tokyo = std::chrono::locate_zone("Asia/Tokyo");
  expect_runs_of(Cron("@daily", tokyo), "2024-01-01", {"2024-01-02 00:00+09"});
  expect_runs_of(Cron("0 0 0 ? * 3", tokyo, CronDialect::quartz), "2024-01-01",
                 {"2024-01-02 00:00+09"});
  expect_error(error_of("@daily", nullptr), "the time_zone pointer is null");
}

TEST(CronZone, APrefixOverridesEveryOtherZone) {
  const ScopedTz unusable("Mars/Olympus");
  for (const char* text :
       {"CRON_TZ=Europe/Rome 0 6 * * *", "TZ=Europe/Rome\t0 0 6 * * ? *",
        " cron_tz = \"europe/rome\"\r\n0 6 * * *\r\n", "TZ='Europe/Rome' cron(0 6 * * ? *)"}) {
    expect_runs_of(Cron(text), "2024-01-01", {"2024-01-01 06:00+01"});
    expect_runs_of(Cron(text, "Asia/Tokyo"), "2024-01-01", {"2024-01-01 06:00+01"});
  }
}

TEST(CronZone, ABadPrefixIsRefused) {
  expect_error(error_of("TZ=Mars/Olympus @daily", "UTC"), "time zone \"Mars/Olympus\"");
  expect_error(error_of("TZ=+02:00 @daily", "UTC"), "an offset is not a zone");
  expect_error(error_of("TZ=UTC", "UTC"), "found 0");
  expect_error(error_of("TZ=UTC CRON_TZ=UTC 0 6 * * *", "UTC"), "only one");
  expect_error(error_of("TZ=UTC @daily", "Mars/Olympus"), "time zone \"Mars/Olympus\"");
}

TEST(CronZone, AwsDefaultsToUtc) {
  const ScopedTz tokyo("Asia/Tokyo");
  EXPECT_EQ(Cron("cron(0 8 * * ? *)").zone(), "UTC");
  EXPECT_EQ(Cron("0 8 * * ? *", CronDialect::aws).zone(), "UTC");
  EXPECT_EQ(Cron("cron(0 8 * * ? *)", "Europe/Rome").zone(), "Europe/Rome");
  EXPECT_EQ(Cron("0 0 8 * * ?", CronDialect::quartz).zone(), "Asia/Tokyo");
}

TEST(CronZone, TheLocalZoneIsReadAtConstruction) {
  const ScopedTz tokyo("Asia/Tokyo");
  const Cron in_tokyo("@daily");
  for (const char* setting : {"", "UTC", "UTC0", ":Etc/UTC"}) {
    const ScopedTz utc(setting);
    EXPECT_EQ(show(Cron("@daily").next(at("2024-01-01"))), show(at("2024-01-02")));
    EXPECT_EQ(show(in_tokyo.next(at("2024-01-01"))), show(at("2024-01-02 00:00+09")));
  }
}

TEST(CronZone, AnUnknownLocalZoneIsNotTakenForUtc) {
  for (const std::string setting : {"Mars/Olympus", "CET-1CEST,M3.5.0,M10.5.0/3",
                                    "right/Asia/Tokyo", "/", (CRON_CASES_FOLDER "/cases.tsv")}) {
    const ScopedTz zone(setting);
    expect_error(error_of("@daily"), setting + "\": the TZ environment variable");
  }
}

#ifdef __linux__
namespace fs = std::filesystem;

constexpr const char* tokyo_file = "/usr/share/zoneinfo/Asia/Tokyo";

class CronZoneFile : public testing::Test {
 protected:
  // The next midnight in the zone of a system that keeps it in `file`.
  std::string midnight() const {
    return show(Cron("@daily", cron::system_zone_name(file)).next(at("2024-01-01")));
  }

  Folder folder;
  fs::path file = folder.path / "localtime";
  std::string in_utc = show(at("2024-01-02"));
  std::string in_tokyo = show(at("2024-01-02 00:00+09"));
};

TEST_F(CronZoneFile, CanBeALink) {
  // A folder of its own: qemu-user redirects the system's to a link that it cannot follow.
  fs::create_directories(folder.path / "zoneinfo/Asia");
  fs::copy_file(tokyo_file, folder.path / "zoneinfo/Asia/Tokyo");
  fs::create_symlink(folder.path / "zoneinfo/Asia/Tokyo", file);
  EXPECT_EQ(cron::system_zone_name(file), "Asia/Tokyo");
}

TEST_F(CronZoneFile, CanBeACopy) {
  fs::copy_file(tokyo_file, file);
  EXPECT_EQ(midnight(), in_tokyo);
}

TEST_F(CronZoneFile, CanBeMountedOverTheFileOfUtc) {
  fs::create_directories(folder.path / "zoneinfo/Etc");
  fs::copy_file(tokyo_file, folder.path / "zoneinfo/Etc/UTC");
  fs::create_symlink("zoneinfo/Etc/UTC", file);
  EXPECT_EQ(midnight(), in_tokyo);
}

TEST_F(CronZoneFile, CanBeNamedByTz) {
  fs::copy_file(tokyo_file, file);
  for (const std::string& setting :
       {":" + file.string(), std::string(tokyo_file), std::string("posix/Asia/Tokyo")}) {
    const ScopedTz zone(setting);
    EXPECT_EQ(show(Cron("@daily").next(at("2024-01-01"))), in_tokyo) << setting;
  }
}

TEST_F(CronZoneFile, MeansUtcIfMissingEmptyOrAFolder) {
  EXPECT_EQ(midnight(), in_utc);
  fs::create_directory(file);
  EXPECT_EQ(midnight(), in_utc);
  fs::remove(file);
  std::ofstream(file).close();
  EXPECT_EQ(midnight(), in_utc);
}

TEST_F(CronZoneFile, IsNotTakenForUtcIfUnknown) {
  std::ofstream(file) << "TZif of no known zone";
  try {
    ADD_FAILURE() << "accepted, with " << midnight();
  } catch (const std::invalid_argument& error) {
    expect_error(error.what(), "localtime\": the system's zone file matches no known zone");
  }
}
#endif

}  // namespace
}  // namespace crewpool::test
