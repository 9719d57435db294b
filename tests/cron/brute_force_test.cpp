// Seeded comparisons of Cron::next with searches that step through time and share no code with it.
// To try other cases, run with --gtest_random_seed=N.
#include <crewpool/cron.hpp>

#include <algorithm>
#include <bitset>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

namespace crewpool {
namespace {

using namespace std::chrono;

class CronBruteForce : public testing::Test {
 protected:
  int pick(int low, int high) { return std::uniform_int_distribution(low, high)(random); }

  // Expects `runs` to be exactly the runs in (start, end], seen from each run's edges and from
  // random instants.
  void expect_runs(const Cron& cron, sys_seconds start, sys_seconds end,
                   const std::vector<sys_seconds>& runs, std::vector<sys_seconds> probes) {
    probes.push_back(start);
    for (const sys_seconds run : runs) probes.insert(probes.end(), {run - 1s, run});
    const auto span = static_cast<int>((end - start).count());
    for (int i = 0; i < 10; ++i) probes.push_back(start + seconds(pick(0, span)));

    const sys_seconds beyond = end + 1s;
    for (const sys_seconds after : probes) {
      const auto later_run = std::ranges::upper_bound(runs, after);
      const sys_seconds expected = later_run == runs.end() ? beyond : *later_run;
      const sys_seconds actual = std::min(cron.next(after).value_or(beyond), beyond);
      ASSERT_EQ(actual.time_since_epoch().count(), expected.time_since_epoch().count())
          << "after " << after.time_since_epoch().count();
    }
  }

  std::mt19937 random{static_cast<unsigned>(GTEST_FLAG_GET(random_seed))};
};

// ---- Days ----

struct DayRule {
  std::string text;
  std::function<bool(sys_days)> matches;
};

int day_of(sys_days date) {
  return static_cast<int>(static_cast<unsigned>(year_month_day(date).day()));
}

bool same_month(sys_days a, sys_days b) {
  return year_month_day(a).month() == year_month_day(b).month();
}

bool is_workday(sys_days date) { return weekday(date).iso_encoding() <= 5; }

// Whether `date` is the workday of its month that is closest to the day that `is_target` picks.
bool is_nearest_workday(sys_days date, const std::function<bool(sys_days)>& is_target) {
  for (sys_days target = date - days(2); target <= date + days(2); target += days(1)) {
    if (!same_month(target, date) || !is_target(target)) continue;
    for (const int distance : {0, -1, 1, -2, 2}) {
      const sys_days candidate = target + days(distance);
      if (same_month(candidate, date) && is_workday(candidate)) return candidate == date;
    }
  }
  return false;
}

std::vector<DayRule> every_day_rule() {
  const auto is_last = [](sys_days date) { return day_of(date + days(1)) == 1; };
  std::vector<DayRule> rules{
      {"L", is_last}, {"LW", [=](sys_days date) { return is_nearest_workday(date, is_last); }}};
  for (int n = 1; n <= 31; ++n) {
    const std::string number = std::to_string(n);
    const auto is_nth = [=](sys_days date) { return day_of(date) == n; };
    rules.push_back({number, is_nth});
    rules.push_back(
        {number + "W", [=](sys_days date) { return is_nearest_workday(date, is_nth); }});
    if (n == 31) break;
    rules.push_back({"L-" + number, [=](sys_days date) {
                       return same_month(date, date + days(n)) && is_last(date + days(n));
                     }});
  }
  return rules;
}

std::vector<DayRule> every_weekday_rule() {
  std::vector<DayRule> rules;
  for (unsigned d = 0; d <= 7; ++d) {
    const std::string number = std::to_string(d);
    const auto month_of = [](sys_days date) {
      const year_month_day parts(date);
      return parts.year() / parts.month();
    };
    rules.push_back({number, [=](sys_days date) { return weekday(date) == weekday(d); }});
    rules.push_back({number + "L", [=](sys_days date) {
                       return date == sys_days(month_of(date) / weekday(d)[last]);
                     }});
    for (unsigned n = 1; n <= 5; ++n) {
      rules.push_back({number + "#" + std::to_string(n), [=](sys_days date) {
                         return date == sys_days(month_of(date) / weekday(d)[n]);
                       }});
    }
  }
  return rules;
}

class CronDayRules : public CronBruteForce {
 protected:
  void check(const std::string& expression, const std::function<bool(sys_days)>& matches) {
    SCOPED_TRACE(expression);
    const sys_days start = year(pick(-500, 2500)) / January / 1;
    const sys_days end = start + days(1500);
    std::vector<sys_seconds> runs;
    for (sys_days date = start + days(1); date <= end; date += days(1)) {
      if (matches(date)) runs.emplace_back(date);
    }
    expect_runs(Cron(expression, "UTC"), start, end, runs, {});
  }
};

TEST_F(CronDayRules, AgreeWithADayByDaySearch) {
  const std::vector<DayRule> weekday_rules = every_weekday_rule();
  for (const DayRule& rule : weekday_rules) check("0 0 0 * * " + rule.text, rule.matches);

  for (const DayRule& rule : every_day_rule()) {
    check("0 0 0 " + rule.text + " * *", rule.matches);
    const DayRule& other = weekday_rules[random() % weekday_rules.size()];
    const std::string both = rule.text + " * " + other.text;
    check("0 0 0 " + both,
          [&](sys_days date) { return other.matches(date) && rule.matches(date); });
    check("0 0 " + both, [&](sys_days date) { return other.matches(date) || rule.matches(date); });
  }
}

// ---- Clock changes ----

struct Transition {
  sys_seconds instant;
  seconds shift;  // how far the clocks move, either way
  seconds grain;  // stepping by this from the instant meets every whole local minute
};

std::vector<Transition> transitions_of(const time_zone& zone, year from, year until) {
  std::vector<Transition> transitions;
  sys_info period = zone.get_info(sys_days(from / January / 1));
  while (period.end < sys_days(until / January / 1)) {
    const sys_info before = std::exchange(period, zone.get_info(period.end));
    if (period.offset == before.offset) continue;  // only the zone's abbreviation changed
    const seconds at = before.end.time_since_epoch();
    const seconds grain(
        std::gcd(60, std::gcd((at + before.offset).count(), (at + period.offset).count())));
    transitions.push_back({before.end, abs(period.offset - before.offset), grain});
  }
  return transitions;
}

hh_mm_ss<seconds> time_of_day(local_seconds time) { return hh_mm_ss(time - floor<days>(time)); }

struct TimeField {
  std::string text;
  std::bitset<60> values;

  bool contains(std::int64_t value) const { return values[static_cast<std::size_t>(value)]; }
};

// A job at second 0 of some minutes of some hours, on every day.
struct Job {
  TimeField minutes;
  TimeField hours;

  std::string expression() const { return minutes.text + " " + hours.text + " * * *"; }
  bool follows_real_time() const { return minutes.text[0] == '*' || hours.text[0] == '*'; }
  bool matches(local_seconds local) const {
    const hh_mm_ss time = time_of_day(local);
    return time.seconds() == 0s && minutes.contains(time.minutes().count()) &&
           hours.contains(time.hours().count());
  }
};

// Watches the local clock through (start, end]. A job that follows real time runs when the clock
// shows a match; any other runs when the clock first reaches or passes one.
std::vector<sys_seconds> watch_clock(const Job& job, const time_zone& zone, sys_seconds start,
                                     sys_seconds end, seconds step) {
  std::vector<sys_seconds> runs;
  const bool follows_real_time = job.follows_real_time();
  sys_info period = zone.get_info(start);
  local_seconds reached = zone.to_local(start);
  for (sys_seconds now = start + step; now <= end; now += step) {
    if (now >= period.end) period = zone.get_info(now);
    const local_seconds shown(now.time_since_epoch() + period.offset);
    bool passed_a_match = false;
    while (reached < shown) {
      reached += step;
      passed_a_match = passed_a_match || job.matches(reached);
    }
    if (follows_real_time ? job.matches(shown) : passed_a_match) runs.push_back(now);
  }
  return runs;
}

class CronTransitions : public CronBruteForce {
 protected:
  // A stepped star, or a list of values near `centre`, so that most jobs meet the transition.
  TimeField random_field(int size, int centre, int spread) {
    TimeField field;
    if (pick(0, 3) == 0) {
      const int step = pick(1, spread + 1);
      field.text = "*/" + std::to_string(step);
      for (int value = 0; value < size; value += step) {
        field.values.set(static_cast<std::size_t>(value));
      }
      return field;
    }
    for (int count = pick(1, 3); count > 0; --count) {
      const int offset = pick(0, 2) == 0 ? 0 : pick(-spread, spread);
      const int value = (centre + size + offset) % size;
      field.text += std::to_string(value) + (count > 1 ? "," : "");
      field.values.set(static_cast<std::size_t>(value));
    }
    return field;
  }

  void check(const time_zone& zone, const Transition& transition) {
    const sys_seconds instant = transition.instant;
    const hh_mm_ss local = time_of_day(zone.to_local(instant));
    const Job job{random_field(60, static_cast<int>(local.minutes().count()), 30),
                  random_field(24, static_cast<int>(local.hours().count()), 1)};
    SCOPED_TRACE(job.expression() + " in " + std::string(zone.name()));

    const seconds margin = ceil<minutes>(transition.shift) + 30min;
    const sys_seconds start = instant - margin;
    const sys_seconds end = instant + margin;
    expect_runs(Cron(job.expression(), zone.name()), start, end,
                watch_clock(job, zone, start, end, transition.grain), {instant - 1s, instant});
  }
};

#ifdef _LIBCPP_VERSION
constexpr std::size_t zone_step = 16;  // its zones are too slow to try them all
#else
constexpr std::size_t zone_step = 1;
#endif

TEST_F(CronTransitions, AgreeWithWatchingTheClockInEveryZone) {
  constexpr std::size_t samples_per_zone = 20;
  const std::vector<time_zone>& zones = get_tzdb().zones;
  std::size_t checked = 0;
  for (std::size_t index = 0; index < zones.size(); index += zone_step) {
    const time_zone& zone = zones[index];
    const std::vector<Transition> all = transitions_of(zone, 1800y, 2045y);
    if (all.empty()) continue;
    // Two later years, where the library's table has ended and it goes by a like year.
    const year later(pick(2128, 2420));
    std::vector<Transition> sample = transitions_of(zone, later, later + years(2));
    // The largest shift is the likeliest to be odd, so chance does not get to leave it out.
    sample.push_back(std::ranges::max(all, {}, &Transition::shift));
    std::ranges::sample(all, std::back_inserter(sample), samples_per_zone, random);
    for (const Transition& transition : sample) ASSERT_NO_FATAL_FAILURE(check(zone, transition));
    checked += sample.size();
  }
  EXPECT_GT(checked, 3000 / zone_step);
}

}  // namespace
}  // namespace crewpool
