// One test for each cron rule of docs/cron.md.
#include <crewpool/cron.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <initializer_list>
#include <limits>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include <gtest/gtest.h>

#include "cron/helpers.hpp"

namespace crewpool::test {
namespace {

void expect_runs(std::string_view expression, std::string_view start, Times runs) {
  expect_runs_in("UTC", expression, start, runs);
}

// Expects that each of `texts` is refused, by name, in place of the underscore of `frame`.
void expect_refused(const std::string& field, std::string_view frame,
                    std::initializer_list<const char*> texts) {
  for (const char* text : texts) {
    const std::string expression = std::string(frame).replace(frame.find('_'), 1, text);
    expect_error(error_of(expression, "UTC"), "cron " + field + " field \"" + text + '"');
  }
}

TEST(CronSyntax, SixFieldsStartWithSecondsAndFiveWithMinutes) {
  expect_runs("1 2 3 4 5 *", "2024-01-01", {"2024-05-04 03:02:01", "2025-05-04 03:02:01"});
  expect_runs("2 3 4 5 *", "2024-01-01", {"2024-05-04 03:02:00", "2025-05-04 03:02:00"});
}

TEST(CronSyntax, RangesListsAndSteps) {
  expect_runs("0 0 0 2-3,10-20/5 * *", "2024-01-01",
              {"2024-01-02", "2024-01-03", "2024-01-10", "2024-01-15", "2024-01-20", "2024-02-02"});
  expect_runs("0 0 0 25/3 * *", "2024-01-01",
              {"2024-01-25", "2024-01-28", "2024-01-31", "2024-02-25"});
  expect_runs("0 0 0 1 */5 *", "2024-01-01", {"2024-06-01", "2024-11-01", "2025-01-01"});
  expect_runs("0 0 0 5/31 * *", "2024-01-01", {"2024-01-05", "2024-02-05"});
}

TEST(CronSyntax, NamesCaseAndBlanksDoNotMatter) {
  expect_runs(" \t0  0\t0 ? fEb-Mar Fri#1,sunl \r\n", "2024-01-01",
              {"2024-02-02", "2024-02-25", "2024-03-01", "2024-03-31", "2025-02-07"});
  expect_runs("0 0 0 l,l-2,lw,6w * ?", "2024-06-01",
              {"2024-06-06", "2024-06-28", "2024-06-30", "2024-07-05"});
}

TEST(CronSyntax, Macros) {
  const std::string_view start = "2024-05-15 10:20:30";
  expect_runs("@hourly", start, {"2024-05-15 11:00", "2024-05-15 12:00"});
  expect_runs("@daily", start, {"2024-05-16", "2024-05-17"});
  expect_runs(" @MidNight\n", start, {"2024-05-16", "2024-05-17"});
  expect_runs("@weekly", start, {"2024-05-19", "2024-05-26"});
  expect_runs("@monthly", start, {"2024-06-01", "2024-07-01"});
  expect_runs("@yearly", start, {"2025-01-01", "2026-01-01"});
  expect_runs("@ANNUALLY", start, {"2025-01-01", "2026-01-01"});
}

// 2024-01-01 is a Monday.
TEST(CronWeekdays, SundayIsZeroAndSeven) {
  for (const char* expression : {"0 0 0 * * 0", "0 0 0 * * 7", "0 0 * * 0", "0 0 * * 7"}) {
    expect_runs(expression, "2024-01-01", {"2024-01-07", "2024-01-14"});
  }
}

TEST(CronWeekdays, SundayOpensOrClosesARange) {
  for (const std::string time : {"0 0 0", "0 0"}) {
    expect_runs(time + " * * SUN-MON", "2024-01-01", {"2024-01-07", "2024-01-08", "2024-01-14"});
    expect_runs(time + " * * SAT-SUN", "2024-01-01", {"2024-01-06", "2024-01-07", "2024-01-13"});
  }
  expect_runs("0 0 0 * * SUN-SUN", "2024-01-01", {"2024-01-02", "2024-01-03"});
  expect_runs("0 0 * * SUN-SUN", "2024-01-01", {"2024-01-07", "2024-01-14"});
}

TEST(CronWeekdays, StepsStartOnMondayInSixFieldsAndOnSundayInFive) {
  expect_runs("0 0 0 * * */2", "2024-01-01",
              {"2024-01-03", "2024-01-05", "2024-01-07", "2024-01-08"});
  expect_runs("0 0 * * */2", "2024-01-01",
              {"2024-01-02", "2024-01-04", "2024-01-06", "2024-01-07", "2024-01-09"});
}

TEST(CronWeekdays, SixFieldsNeedBothDayAndWeekday) {
  expect_runs("0 0 0 13 * FRI", "2024-01-01", {"2024-09-13", "2024-12-13"});
}

TEST(CronWeekdays, FiveFieldsTakeEitherRestrictedDay) {
  expect_runs("0 0 13 * FRI", "2024-01-06", {"2024-01-12", "2024-01-13", "2024-01-19"});
  expect_runs("0 0 1-31 * FRI", "2024-01-01", {"2024-01-02", "2024-01-03"});
  expect_runs("0 0 30 2 FRI", "2024-01-01", {"2024-02-02", "2024-02-09"});
}

TEST(CronWeekdays, FiveFieldsNeedBothIfOneStartsWithAStar) {
  expect_runs("0 0 */2 * FRI", "2024-01-01", {"2024-01-05", "2024-01-19", "2024-02-09"});
  expect_runs("0 0 13 * */5", "2024-01-01", {"2024-09-13", "2024-10-13"});
  expect_runs("0 0 ? * FRI", "2024-01-01", {"2024-01-05", "2024-01-12"});
}

TEST(CronDays, LastDay) {
  expect_runs("0 0 0 L * *", "2024-01-31", {"2024-02-29", "2024-03-31", "2024-04-30"});
  expect_runs("0 0 0 L-3 * *", "2023-01-31", {"2023-02-25", "2023-03-28"});
}

TEST(CronDays, OffsetFromTheLastDaySkipsMonthsThatAreTooShort) {
  expect_runs("0 0 0 L-30 * *", "2024-01-01", {"2024-03-01", "2024-05-01", "2024-07-01"});
}

TEST(CronDays, WorkdaysStayInTheirMonth) {
  expect_runs("0 0 0 LW * *", "2024-07-01", {"2024-07-31", "2024-08-30", "2024-09-30"});
  expect_runs("0 0 0 15W * *", "2024-06-01", {"2024-06-14", "2024-07-15"});
  expect_runs("0 0 0 1W * *", "2024-05-02", {"2024-06-03", "2024-07-01"});
  expect_runs("0 0 0 31W * *", "2024-02-01", {"2024-03-29", "2024-05-31"});
}

TEST(CronDays, LastAndNthWeekday) {
  expect_runs("0 0 0 * * 5L", "2024-01-01", {"2024-01-26", "2024-02-23"});
  expect_runs("0 0 0 * * MON#5", "2024-01-01", {"2024-01-29", "2024-04-29"});
  expect_runs("0 0 0 * * 7#1,0L", "2024-01-01", {"2024-01-07", "2024-01-28", "2024-02-04"});
}

TEST(CronNext, IsStrictlyLater) {
  expect_runs("* * * * * *", "1969-12-31 23:59:58", {"1969-12-31 23:59:59", "1970-01-01"});
}

TEST(CronNext, TakesAnyPrecision) {
  using namespace std::chrono;
  using Fractional = sys_time<duration<double>>;
  const Cron cron("* * * * * *", "UTC");
  const sys_seconds epoch;
  EXPECT_EQ(show(cron.next(epoch - 1ns)), show(epoch));
  EXPECT_EQ(show(cron.next(epoch + 999ms)), show(epoch + 1s));
  EXPECT_EQ(show(cron.next(Fractional(-1.5s))), show(epoch - 1s));
  EXPECT_EQ(show(cron.next(sys_days(2024y / January / 1))), show(at("2024-01-01 00:00:01")));
  EXPECT_EQ(show(cron.next(WallTime::max())), show(ceil<seconds>(WallTime::max() - 1s) + 1s));
  EXPECT_TRUE(cron.next(Fractional::min()) == cron.next(sys_seconds::min()));
  EXPECT_FALSE(cron.next(sys_time<duration<std::int64_t, std::kilo>>::max()));
  EXPECT_FALSE(cron.next(Fractional(duration<double>(std::numeric_limits<double>::quiet_NaN()))));
}

TEST(CronNext, ImpossibleDatesNeverRun) {
  for (const char* expression : {"0 0 0 30 2 *", "* * 31 4,6,9,11 *", "0 0 0 L-29 2 *",
                                 "0 0 0 1 * MON#2", "0 0 0 LW * SUN", "0 0 0 30W 2 *"}) {
    EXPECT_EQ(show(Cron(expression, "UTC").next(at("2024-01-01"))), "never") << expression;
  }
}

TEST(CronNext, FindsRareDates) {
  expect_runs("0 0 0 29 2 SUN", "2024-01-01",
              {"2032-02-29", "2060-02-29", "2088-02-29", "2128-02-29"});
}

TEST(CronNext, AcceptsExtremeTimes) {
  for (const char* expression : {"* * * * * *", "0 0 0 29 2 SUN"}) {
    for (const char* zone : {"UTC", "America/New_York", "Pacific/Kiritimati"}) {
      const Cron cron(expression, zone);
      EXPECT_FALSE(cron.next(sys_seconds::max()));
      const sys_seconds earliest = cron.next(sys_seconds::min()).value();
      EXPECT_TRUE(earliest < at("0001-01-01"));
      EXPECT_TRUE(cron.next(earliest).value() > earliest);
    }
  }
}

TEST(CronNext, RepeatsEvery400YearsBeyondTheStandardCalendar) {
  for (const char* expression : {"0 30 2 * MAR SUNL", "0 * 2 * OCT SUNL", "0 0 0 29 2 SUN"}) {
    const Cron cron(expression, "Europe/Amsterdam");
    for (const auto& [start, cycles] :
         {std::pair{"2024-01-01", 77}, {"2024-01-01", 2'000'000}, {"1500-01-01", -2'000'000}}) {
      const std::chrono::seconds far = std::chrono::years(400 * cycles);
      EXPECT_EQ(show(cron.next(at(start) + far).value() - far), show(cron.next(at(start))))
          << expression << ", " << cycles;
    }
  }
}

// Checks each line of a file beside this one, and counts them.
int check_cases(const std::string& name, CronDialect of_five_fields, CronDialect of_more) {
  std::ifstream file(CRON_CASES_FOLDER "/" + name);
  int cases = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream columns(line);
    std::string expression;
    std::string zone;
    std::int64_t after = 0;
    std::int64_t next = 0;
    EXPECT_TRUE(std::getline(columns, expression, '\t') >> zone >> after >> next) << line;
    const CronDialect dialect = std::ranges::count(expression, ' ') < 5 ? of_five_fields : of_more;
    EXPECT_EQ(show(Cron(expression, zone, dialect).next(sys_seconds(after * 1s))),
              show(sys_seconds(next * 1s)))
        << line;
    ++cases;
  }
  return cases;
}

TEST(CronNext, AgreesWithTheRecordedCases) {
  using enum CronDialect;
  EXPECT_GT(check_cases("cases.tsv", crontab, spring), 400);
  EXPECT_EQ(check_cases("quartz_cases.tsv", quartz, quartz), 150);
  EXPECT_EQ(check_cases("kubernetes_cases.tsv", kubernetes, kubernetes), 150);
}

// Amsterdam skips 02:00-03:00 on 2024-03-31 and repeats it on 2024-10-27.
constexpr std::string_view amsterdam = "Europe/Amsterdam";

TEST(CronClockChange, SkippedFixedTimesRunOnceAtTheEndOfTheGap) {
  expect_runs_in(amsterdam, "0 30 2 * * *", "2024-03-30 02:30+01",
                 {"2024-03-31 03:00+02", "2024-04-01 02:30+02"});
  expect_runs_in(amsterdam, "0,30 2,3 * * *", "2024-03-31 01:59:59+01",
                 {"2024-03-31 03:00+02", "2024-03-31 03:30+02"});
}

TEST(CronClockChange, RepeatedFixedTimesRunOnlyInTheFirstPass) {
  expect_runs_in(amsterdam, "0 30 2 * * *", "2024-10-26 02:30+02",
                 {"2024-10-27 02:30+02", "2024-10-28 02:30+01"});
  expect_runs_in(amsterdam, "0 30 2 * * *", "2024-10-27 02:10+01", {"2024-10-28 02:30+01"});
}

TEST(CronClockChange, WildcardsFollowRealTime) {
  expect_runs_in(amsterdam, "30 * * * *", "2024-03-31 01:30+01", {"2024-03-31 03:30+02"});
  expect_runs_in(amsterdam, "*/30 2 * * *", "2024-03-31 01:30+01", {"2024-04-01 02:00+02"});
  expect_runs_in(amsterdam, "@hourly", "2024-10-27 01:00+02",
                 {"2024-10-27 02:00+02", "2024-10-27 02:00+01", "2024-10-27 03:00+01"});
}

TEST(CronClockChange, AWildcardThatIsAlwaysSkippedNeverRuns) {
  EXPECT_EQ(show(Cron("0 * 2 * MAR SUNL", amsterdam).next(at("2024-01-01"))), "never");
}

TEST(CronClockChange, AWholeDayCanBeSkipped) {
#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 16
  GTEST_SKIP() << "this libstdc++ puts the change at the wrong time";
#endif
  expect_runs_in("Pacific/Apia", "0 12 * * *", "2011-12-29 12:00-10",
                 {"2011-12-31 00:00+14", "2011-12-31 12:00+14"});
}

TEST(CronClockChange, RulesHoldBeyondTheListedTransitions) {
  expect_runs_in(amsterdam, "@hourly", "4024-10-27 02:00+02", {"4024-10-27 02:00+01"});
}

TEST(CronErrors, NameTheFieldAndTheOffendingText) {
  EXPECT_EQ(error_of("0 5,61 * * * *", "UTC"), R"(crewpool: invalid cron minute field "5,61": )"
                                               R"(expected a number from 0 to 59, found "61")");
  expect_refused("second", "_ * * * * *",
                 {"60",  "?",  "-1",  "+1", "0--0", "1-",    "1,",   ",1",  "1,,2", "1-2-3",
                  "*-5", "**", "*/0", "*/", "/5",   "*/2/2", "*/-1", "1.5", "0x1",  "L"});
  expect_refused("minute", "_ * * * *", {"60", "?", "JAN"});
  expect_refused("hour", "* * _ * * *", {"24", "22-2"});
  expect_refused("day", "* * * _ * *",
                 {"0", "32", "?,1", "?/2", "W", "0W", "32W", "1-5W", "L-0", "L-31", "L-", "L5",
                  "5L", "L/2", "L-2W", "1#1"});
  expect_refused("month", "* * * * _ *", {"0", "13", "?", "JANUARY", "MON", "DEC-JAN"});
  expect_refused("weekday", "* * * * * _",
                 {"8", "FRI-MON", "5-0", "L", "8L", "1W", "#1", "1#", "1#0", "1#6", "1-2#1"});
}

TEST(CronErrors, HugeNumbersDoNotWrapAround) {
  expect_refused("second", "_ * * * * *",
                 {"4294967297", "18446744073709551617", "*/4294967297", "1-4294967298"});
}

TEST(CronErrors, WrongFieldCountsAndUnknownMacros) {
  expect_error(error_of(std::string_view(), "UTC"), "expected 5, 6 or 7 fields, found 0");
  expect_error(error_of("* * * *", "UTC"), "found 4");
  expect_error(error_of("* * * * * ? 2024 *", "UTC"), "found 8");
  expect_error(error_of("@reboot", "UTC"), "macro \"@reboot\"");
  expect_error(error_of("@daily 5", "UTC"), "macro \"@daily 5\"");
}

TEST(CronErrors, UnprintableBytesAreEscaped) {
  expect_error(error_of("1\n\x1b\xff\"\\ * * * *", "UTC"), R"("1\n\x1b\xff\"\\")");
}

TEST(CronErrors, OverlongTextIsRefused) {
  std::string expression = "@daily";
  expression.resize(1024, ' ');
  EXPECT_EQ(error_of(expression, "UTC"), "accepted");
  expect_error(error_of(expression + ' ', "UTC"), "longer than 1024 bytes");
  expect_error(error_of("@daily", std::string(1025, 'A')), "longer than 1024 bytes");
}

// NOLINTBEGIN(bugprone-use-after-move,performance-move-const-arg): the promise under test
TEST(CronValue, AMovedFromCronKeepsItsSchedule) {
  Cron source("@daily", "UTC");  // NOLINT(misc-const-correctness): a move, were there one
  Cron target("@yearly", "UTC");
  target = std::move(source);
  EXPECT_EQ(show(target.next(at("2024-01-01"))), show(at("2024-01-02")));
  EXPECT_EQ(show(source.next(at("2024-01-01"))), show(at("2024-01-02")));
}
// NOLINTEND(bugprone-use-after-move,performance-move-const-arg)

}  // namespace
}  // namespace crewpool::test
