// The dialects of docs/cron.md, and how one is chosen. 2024-01-01 is a Monday.
#include <crewpool/cron.hpp>

#include <chrono>
#include <format>
#include <string>
#include <string_view>
#include <utility>

#include <gtest/gtest.h>

#include "cron/helpers.hpp"

namespace crewpool::test {
namespace {

using enum CronDialect;

// Expects the first runs after the start of 2024, in UTC.
void expect_read(CronDialect dialect, std::string_view expression, Times runs) {
  expect_runs_of(Cron(expression, "UTC", dialect), "2024-01-01", runs);
}

std::string error_in(CronDialect dialect, std::string_view expression) {
  return error_of(expression, "UTC", dialect);
}

TEST(CronQuartz, SundayIsOne) {
  expect_read(quartz, "0 0 12 ? * 2", {"2024-01-01 12:00", "2024-01-08 12:00"});
  expect_read(quartz, "0 0 0 ? * 1,7", {"2024-01-06", "2024-01-07", "2024-01-13"});
  expect_read(quartz, "0 0 0 ? * 6L", {"2024-01-26", "2024-02-23"});
  expect_read(quartz, "0 0 0 ? * 6#3", {"2024-01-19", "2024-02-16"});
  expect_read(quartz, "0 0 0 ? * */3", {"2024-01-03", "2024-01-06", "2024-01-07", "2024-01-10"});
  expect_error(error_in(quartz, "0 0 0 ? * 0"), "from 1 to 7");
}

TEST(CronQuartz, RangesWrapAndKeepTheirStep) {
  expect_read(quartz, "0 0 23-1 * * ?", {"2024-01-01 01:00", "2024-01-01 23:00", "2024-01-02"});
  expect_read(quartz, "0 0 22-4/3 * * ?",
              {"2024-01-01 01:00", "2024-01-01 04:00", "2024-01-01 22:00"});
  expect_read(quartz, "0 0 0 31-2 * ?", {"2024-01-02", "2024-01-31", "2024-02-01"});
  expect_read(quartz, "0 0 0 1 DEC-FEB ?", {"2024-02-01", "2024-12-01", "2025-01-01"});
  expect_read(quartz, "0 0 0 ? * SAT-MON",
              {"2024-01-06", "2024-01-07", "2024-01-08", "2024-01-13"});
  expect_error(error_in(quartz, "0 0 0 * * ? 2031-2030"), "runs backwards");
  expect_error(error_in(automatic, "0 0 23-1 * * ?"), "CronDialect::quartz");
}

TEST(CronQuartz, HasItemsOfItsOwn) {
  expect_read(quartz, "0 /35 * * * ?", {"2024-01-01 00:35", "2024-01-01 01:00"});
  expect_read(quartz, "0 0 0 ? * L", {"2024-01-06", "2024-01-13"});
  expect_read(quartz, "0 0 0 L-3W * ?", {"2024-01-29", "2024-02-26", "2024-03-28", "2024-04-26"});
  expect_read(quartz, "0 0 0 L-30W * ?", {"2024-03-01", "2024-05-01"});
}

TEST(CronQuartz, TakesOneDayRule) {
  for (const char* expression : {"0 0 0 * * *", "0 0 0 1 * MON", "0 0 0 * * 2", "0 0 0 ? * ?"}) {
    expect_error(error_in(quartz, expression), "Quartz needs \"?\" in exactly one");
  }
  expect_error(error_in(quartz, "0 0 0 ? * 3#1,6#3"), "no list with # or L");
  expect_error(error_in(quartz, "0 0 0 ? * 2,6l"), "no list with # or L");
  expect_error(error_in(quartz, "@daily"), "Quartz has no macros");
}

TEST(CronYears, TakeListsRangesAndSteps) {
  expect_read(automatic, "0 0 12 * * ? 2030", {"2030-01-01 12:00", "2030-01-02 12:00"});
  expect_read(automatic, "0 0 0 1 1 ? 2025,2040-2041,2100/99",
              {"2025-01-01", "2040-01-01", "2041-01-01", "2100-01-01", "2199-01-01"});
  expect_read(automatic, "0 0 0 1 1 ? */4", {"2026-01-01", "2030-01-01"});
  for (const std::string year : {"1969", "2200", "30", "?"}) {
    expect_error(error_in(automatic, "0 0 0 1 1 ? " + year), "year field \"" + year);
  }
}

TEST(CronYears, RunOut) {
  for (const char* expression : {"0 0 0 * * ? 2023", "* * * * * ? 2023", "0 0 0 29 2 ? 2025"}) {
    EXPECT_EQ(show(Cron(expression, "UTC").next(at("2024-01-01"))), "never") << expression;
  }
  EXPECT_EQ(show(Cron("* * * * * ? 2199", "UTC").next(at("2199-12-31 23:59:59"))), "never");
  expect_runs_in("UTC", "0 0 0 1 1 ? *", "2199-06-01", {"2200-01-01"});
}

TEST(CronYears, AreLocalAndDoNotRepeatWithTheCalendar) {
  const Cron cron("0 0 0 1 1 ? 1970", "Asia/Tokyo");
  EXPECT_EQ(show(cron.next(sys_seconds::min())), show(at("1970-01-01 00:00+09")));
  EXPECT_EQ(show(cron.next(at("1969-01-01") + std::chrono::years(400'000))), "never");
}

TEST(CronYears, TheLastRunCanBeInARepeatedHour) {
  const Cron cron("0 */60 2 27 OCT ? 2024", "Europe/Amsterdam");
  expect_runs_of(cron, "2024-01-01", {"2024-10-27 02:00+02", "2024-10-27 02:00+01"});
  EXPECT_EQ(show(cron.next(at("2024-10-27 02:00+01"))), "never");
}

TEST(CronAws, HasAYearAndNoSecond) {
  expect_read(automatic, "cron(0 8 ? * MON-FRI *)", {"2024-01-01 08:00", "2024-01-02 08:00"});
  expect_read(automatic, " CRON ( 15 10 ? * 6L 2025 )\r\n", {"2025-01-31 10:15"});
  expect_read(aws, "0 0 ? * 3#2 *", {"2024-01-09", "2024-02-13"});
  expect_read(aws, "cron(0/30 23-0 ? * MON *)",
              {"2024-01-01 00:30", "2024-01-01 23:00", "2024-01-01 23:30", "2024-01-08"});
}

TEST(CronAws, RefusesWhatAwsDoes) {
  expect_error(error_in(automatic, "cron(0 8 * * * *)"), "AWS needs \"?\" in exactly one");
  expect_error(error_in(automatic, "cron(0 8 * * ?)"), "expected AWS's 6 fields");
  expect_error(error_in(automatic, "cron(0 8 * * ? *"), "expected \")\"");
  expect_error(error_in(quartz, "cron(0 8 * * ? *)"), "AWS's form, not Quartz's");
}

TEST(CronKubernetes, ASteppedStarRestrictsADayField) {
  expect_read(kubernetes, "0 0 */2 * MON",
              {"2024-01-03", "2024-01-05", "2024-01-07", "2024-01-08"});
  expect_read(kubernetes, "0 0 2 * */5", {"2024-01-02", "2024-01-05", "2024-01-07"});
  for (const CronDialect dialect : {automatic, crontab}) {
    expect_read(dialect, "0 0 */2 * MON", {"2024-01-15", "2024-01-29"});
  }
  for (const std::string day : {"*", "?", "*/1", "5,*"}) {
    expect_read(kubernetes, "0 0 " + day + " * MON", {"2024-01-08", "2024-01-15"});
  }
}

TEST(CronKubernetes, TheWeekEndsOnSaturday) {
  expect_read(kubernetes, "0 0 * * 5/2", {"2024-01-05", "2024-01-12"});
  expect_read(crontab, "0 0 * * 5/2", {"2024-01-05", "2024-01-07"});
  expect_error(error_in(kubernetes, "0 0 * * 7"), "from 0 to 6");
}

TEST(CronKubernetes, HasMacrosAndQuestionMarksButNoDayRules) {
  expect_read(kubernetes, "?/30 ? ? ? ?", {"2024-01-01 00:30", "2024-01-01 01:00"});
  expect_read(kubernetes, "@weekly", {"2024-01-07", "2024-01-14"});
  for (const char* expression : {"0 0 L * *", "0 0 1W * *", "0 0 * * 5L", "0 0 * * 5#2"}) {
    expect_error(error_in(kubernetes, expression), "Kubernetes has no L, W or #");
  }
}

TEST(CronChoice, TwoReadingsOfAWeekdayAreRefused) {
  EXPECT_EQ(error_in(automatic, "0 0 12 ? * 2"),
            R"(crewpool: invalid cron weekday field "2": Spring reads it as Tuesday, and Quartz )"
            "as Monday; write TUE or MON, or pass CronDialect::spring or CronDialect::quartz");
  expect_error(error_in(automatic, "0 0 12 ? * 6L"),
               "the last Saturday, and Quartz as the last Friday; write SATL or FRIL");
  expect_error(error_in(automatic, "0 0 12 ? * 6#3"), "write SAT#3 or FRI#3");
  expect_error(error_in(automatic, "0 0 12 ? * 2-3"), "write TUE,WED or MON,TUE");
  expect_error(error_in(automatic, "0 0 12 ? * SUN,4"), "write SUN,THU or SUN,WED");
  expect_error(error_in(automatic, "0 0 12 ? * */4"), "write MON,FRI or SUN,THU");
  expect_read(spring, "0 0 12 ? * 2", {"2024-01-02 12:00"});
}

TEST(CronChoice, SixFieldsWithOneReadingAreSprings) {
  expect_read(automatic, "0 0 0 * * 2", {"2024-01-02", "2024-01-09"});
  expect_read(automatic, "0 0 0 ? * FRI#2", {"2024-01-12"});
  expect_read(automatic, "0 0 0 ? * 0", {"2024-01-07"});
  expect_read(automatic, "0 0 0 ? * 1-7", {"2024-01-02", "2024-01-03"});
}

TEST(CronChoice, SevenFieldsAreQuartzs) {
  expect_read(automatic, "0 0 0 ? * 2 *", {"2024-01-08"});
  expect_read(automatic, "0 0 0 5 * * 2030", {"2030-01-05"});
  expect_error(error_in(automatic, "0 0 0 * * 2 *"), "Quartz needs \"?\"");
}

TEST(CronChoice, ANamedDialectFixesTheNumberOfFields) {
  expect_error(error_in(crontab, "0 0 0 * * *"), "crontab's 5 fields (minute hour");
  expect_error(error_in(kubernetes, "0 0 0 * * *"), "Kubernetes's 5 fields");
  expect_error(error_in(spring, "0 0 * * *"), "Spring's 6 fields");
  expect_error(error_in(quartz, "0 0 * * ?"), "Quartz's 6 or 7 fields");
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the input under test
  expect_error(error_in(static_cast<CronDialect>(9), "@daily"), "no such CronDialect");
}

TEST(CronChoice, TextThatIsSomethingElseSaysWhatToDo) {
  for (const auto& [text, advice] : {std::pair{"0 8 ? * MON-FRI *", "CronDialect::aws"},
                                     {"0 10 * * ? *", "CronDialect::aws"},
                                     {"rate(5 minutes)", "schedule_at_fixed_rate"},
                                     {"@every 90m", "schedule_at_fixed_rate"},
                                     {"at(2030-01-01T00:00:00)", "single time"},
                                     {"0 6 * * * /usr/bin/backup --to=x", "a command follows"},
                                     {"0 6 * * * root ./backup", "a command follows"},
                                     {"MAILTO=me\n0 6 * * *", "only CRON_TZ= or TZ="}}) {
    expect_error(error_in(automatic, text), advice);
  }
}

TEST(CronSteps, MayNotBeLongerThanTheirField) {
  for (const auto& [frame, length] : {std::pair{"*/_ * * * * *", 60},
                                      {"*/_ * * * *", 60},
                                      {"0-30/_ * * * *", 60},
                                      {"0 0/_ * * *", 24},
                                      {"0 0 */_ * *", 31},
                                      {"0 0 1 */_ *", 12},
                                      {"0 0 * * */_", 7},
                                      {"0 0 0 * * */_", 7},
                                      {"cron(0 0 1 1 ? */_)", 230}}) {
    const auto error_with = [&](int step) {
      std::string text = frame;
      return error_in(automatic, text.replace(text.find('_'), 1, std::to_string(step)));
    };
    EXPECT_EQ(error_with(length), "accepted") << frame;
    expect_error(error_with(length + 1), "schedule_at_fixed_rate");
  }
  expect_error(error_in(kubernetes, "*/90 * * * *"), "schedule_at_fixed_rate");
  expect_read(automatic, "*/60 * * * *", {"2024-01-01 01:00", "2024-01-01 02:00"});
}

TEST(CronFormat, GivesTextThatReadsBack) {
  const Cron cron(" 0  6\t* * mon\n", "europe/rome");
  EXPECT_EQ(std::format("{}", cron), "CRON_TZ=Europe/Rome 0 6 * * mon");
  EXPECT_EQ(std::format("{:.>20}", Cron("@daily", "UTC")), "..CRON_TZ=UTC @daily");
  EXPECT_EQ(Cron("Cron( 0 8 ? * 2  * )").expression(), "cron(0 8 ? * 2 *)");

  for (const auto& [text, dialect] : {std::pair{"0 0 */2 * 1", crontab},
                                      {"0 0 0 * * 1", spring},
                                      {"0 0 0 1 * * 2030", quartz},
                                      {"TZ=Asia/Tokyo cron(0 8 ? * 2 *)", aws}}) {
    const Cron original(text, "Europe/Rome");
    EXPECT_EQ(original.dialect(), dialect) << text;
    const Cron copy(std::format("{}", original), dialect);
    EXPECT_EQ(show(copy.next(at("2024-01-01"))), show(original.next(at("2024-01-01")))) << text;
  }
}

}  // namespace
}  // namespace crewpool::test
