// When jobs run, and what their handles can change about that.

#include <optional>
#include <set>
#include <stdexcept>

#include "schedule/fixture.hpp"

namespace crewpool::test {
namespace {

using OneShot = WithScheduler;
using Repeating = WithScheduler;
using Triggered = WithScheduler;
using Handle = WithScheduler;
using VirtualTime = WithScheduler;
using std::chrono::hours;
using std::chrono::sys_seconds;

TEST_F(OneShot, RunsAtItsTimeAndNotANanosecondSooner) {
  auto job = scheduler.schedule(5s, [] { return 42; });
  clock.advance(5s - 1ns);
  EXPECT_FALSE(job.done());
  EXPECT_EQ(job.remaining(), 1ns);
  clock.advance(1ns);
  ASSERT_TRUE(job.done());
  EXPECT_EQ(job.get(), 42);
  EXPECT_EQ(text_of(job.counts()), "1 runs, 0 failures, 0 misses");
}

TEST_F(OneShot, RunsAtOnceWithNoDelayANegativeOneOrATimeLongPast) {
  scheduler.execute(stamp());
  log.await(1);
  scheduler.submit(stamp()).get();
  scheduler.schedule(hours::min(), stamp()).get();
  scheduler.schedule_at(SteadyTime::min(), stamp()).get();
  scheduler.schedule_at(sys_seconds::min(), stamp()).get();
  EXPECT_EQ(log.text(), "0 0 0 0 0");
}

TEST_F(OneShot, WithAHugeDelayNeverRunsAndHoldsUpNoOther) {
  auto never = scheduler.schedule(hours::max(), stamp("steady"), {.jitter = hours::max()});
  scheduler.schedule_at(sys_seconds::max(), stamp("wall"));
  scheduler.schedule(1s, stamp());
  EXPECT_GT(never.remaining(), 200 * 365 * 24h);
  clock.advance(hours::max());
  clock.step_wall(hours::max());
  scheduler.submit(nothing).get();
  clock.advance(0s);
  EXPECT_EQ(log.text(), "1");
}

TEST_F(OneShot, OnTheWallClockFollowsItsStepsWhileADelayIgnoresThem) {
  scheduler.schedule_at(clock.wall_now() + 100s, stamp("wall"));
  scheduler.schedule(100s, stamp("steady"));
  clock.step_wall(-50s);
  clock.advance(120s);
  EXPECT_EQ(log.text(), "steady100");
  scheduler.schedule(1s, stamp("too soon"));
  clock.step_wall(30s);
  EXPECT_EQ(log.text(), "steady100 wall120");
}

TEST_F(OneShot, ReportsItsErrorOnceWhetherOrNotItsFutureIsRead) {
  auto read = scheduler.schedule(1s, thrower("read"));
  scheduler.schedule(2s, thrower("dropped"));
  scheduler.schedule(3s, [] { throw Cancelled("no error"); });
  clock.advance(3s);
  EXPECT_EQ(errors.text(), "read dropped");
  EXPECT_EQ(text_of(read.counts()), "1 runs, 1 failures, 0 misses");
  EXPECT_TRUE(throws<std::runtime_error>([&] { read.get(); }, "read"));
  read = {};
  EXPECT_EQ(errors.text(), "read dropped");
}

TEST_F(OneShot, WithJitterStartsAtARandomTimeWithinIt) {
  std::set<std::chrono::nanoseconds> delays;
  for (int i = 0; i < 50; ++i) {
    delays.insert(scheduler.schedule(10s, nothing, {.jitter = 5s}).remaining());
  }
  EXPECT_GT(delays.size(), 1U);
  EXPECT_GE(*delays.begin(), 10s);
  EXPECT_LE(*delays.rbegin(), 15s);
}

TEST_F(Repeating, RefusesBadArgumentsByName) {
  const auto invalid = throws<std::invalid_argument>;
  EXPECT_TRUE(invalid([&] { scheduler.schedule_at_fixed_rate(1s, 0s, nothing); }, "period"));
  EXPECT_TRUE(invalid([&] { scheduler.schedule_with_fixed_delay(1s, -1s, nothing); }, "delay"));
  EXPECT_TRUE(invalid([&] { scheduler.schedule(1s, nothing, {.jitter = -1s}); }, "jitter"));
  EXPECT_TRUE(invalid([&] { scheduler.schedule(1s, std::function<void()>()); }, "empty"));
  EXPECT_TRUE(invalid(
      [&] { scheduler.schedule_at_fixed_rate(1s, 1s, nothing, {.missed_runs = MissedRuns{7}}); },
      "missed_runs"));
  EXPECT_TRUE(invalid([&] { clock.advance(-1s); }, "span"));
  EXPECT_EQ(scheduler.stats().pending, 0U);
}

TEST_F(Repeating, AtAFixedRateCountsFromEachDueTimeAndStaysPending) {
  auto job = scheduler.schedule_at_fixed_rate(5s, 10s, stamp("", 3s));
  clock.advance(34s);
  EXPECT_EQ(log.text(), "5 15 25");
  EXPECT_FALSE(job.done());
}

TEST_F(Repeating, WithAFixedDelayCountsFromTheEndOfEachRun) {
  scheduler.schedule_with_fixed_delay(5s, 10s, stamp("", 3s));
  clock.advance(40s);
  EXPECT_EQ(log.text(), "5 18 31");
}

TEST_F(Repeating, MakesOneLateRunAfterAStallOrNoneOrAll) {
  const auto stall = [&](MissedRuns policy) {
    auto job = scheduler.schedule_at_fixed_rate(10s, 10s, nothing, {.missed_runs = policy});
    clock.jump(35s);
    EXPECT_EQ(job.remaining(), 5s);
    job.cancel();
    return text_of(job.counts());
  };
  EXPECT_EQ(stall(MissedRuns::run_once), "1 runs, 0 failures, 2 misses");
  EXPECT_EQ(stall(MissedRuns::skip), "0 runs, 0 failures, 3 misses");
  EXPECT_EQ(stall(MissedRuns::catch_up), "3 runs, 0 failures, 0 misses");
}

TEST_F(Repeating, ThatSkipsWaitsForTheGridAfterOverrunning) {
  auto job =
      scheduler.schedule_at_fixed_rate(0s, 10s, stamp("", 15s), {.missed_runs = MissedRuns::skip});
  clock.advance(0s);
  clock.advance(40s);
  EXPECT_EQ(log.text(), "0 20 40");
  EXPECT_EQ(text_of(job.counts()), "3 runs, 0 failures, 3 misses");
}

TEST_F(Repeating, WithAHugePeriodRunsOnce) {
  scheduler.schedule_at_fixed_rate(1s, hours::max(), stamp());
  scheduler.schedule_with_fixed_delay(2s, hours::max(), stamp());
  clock.advance(hours::max());
  EXPECT_EQ(log.text(), "1 2");
}

TEST_F(Repeating, WithJitterDoesNotDrift) {
  std::vector<std::chrono::nanoseconds> starts;
  scheduler.schedule_at_fixed_rate(10s, 10s, [&] { starts.push_back(clock.now() - start); },
                                   {.jitter = 4s});
  clock.advance(505s);
  ASSERT_EQ(starts.size(), 50U);
  std::set<std::chrono::nanoseconds> offsets;
  for (auto slot = 0s; const auto time : starts) offsets.insert(time - (slot += 10s));
  EXPECT_GT(offsets.size(), 1U);
  EXPECT_GE(*offsets.begin(), 0s);
  EXPECT_LE(*offsets.rbegin(), 4s);
}

TEST_F(Repeating, ReportsEachErrorAndGoesOn) {
  auto job = scheduler.schedule_at_fixed_rate(1s, 1s, thrower("again"));
  clock.advance(3s);
  EXPECT_EQ(errors.text(), "again again again");
  EXPECT_EQ(text_of(job.counts()), "3 runs, 3 failures, 0 misses");
  EXPECT_FALSE(job.done());
}

TEST_F(Repeating, StopsOnErrorIfAsked) {
  auto job = scheduler.schedule_at_fixed_rate(1s, 1s, thrower("last"), {.stop_on_error = true});
  clock.advance(3s);
  EXPECT_TRUE(throws<std::runtime_error>([&] { job.get(); }, "last"));
  EXPECT_EQ(errors.text(), "last");
}

TEST_F(Repeating, EndsItselfQuietlyByThrowingCancelledOrThroughItsHandle) {
  auto throwing = scheduler.schedule_at_fixed_rate(1s, 1s, [] { throw Cancelled("enough"); });
  ScheduledFuture<void> job;
  job = scheduler.schedule_at_fixed_rate(1s, 1s, [&, held = capture()] { job.cancel_and_wait(); });
  clock.advance(5s);
  EXPECT_TRUE(throwing.cancelled() && job.cancelled());
  EXPECT_EQ(scheduler.stats().runs, 2U);
  EXPECT_EQ(log.text() + errors.text(), "freed");
}

struct EveryTenSeconds {
  std::optional<sys_seconds> next(sys_seconds after) const {
    return after - after.time_since_epoch() % period + period;
  }
  std::chrono::seconds period = 10s;
};

// Not const, so it is asked once for each run.
struct Scripted {
  std::optional<WallTime> next(WallTime /*after*/) {
    if (asked == seconds.size()) return std::nullopt;
    if (seconds[asked] < 0) throw std::runtime_error("lost count");
    return WallTime(seconds[asked++] * 1s);
  }
  std::vector<int> seconds;
  std::size_t asked = 0;
};

TEST_F(Triggered, RunsAtEachTimeAndSettlesWithAValueWhenTheyRunOut) {
  auto job = scheduler.schedule(Scripted{{2, 3, 7}}, stamp());
  auto empty = scheduler.schedule(Scripted{}, [held = capture()] {});
  clock.advance(1h);
  EXPECT_EQ(log.text(), "freed 2 3 7");
  ASSERT_TRUE(job.done() && empty.done());
  job.get();
  empty.get();
  EXPECT_FALSE(empty.run_now());
}

TEST_F(Triggered, FailsIfItsTriggerThrowsOrDoesNotAdvance) {
  auto throwing = scheduler.schedule(Scripted{{1, -1}}, stamp());
  auto stuck = scheduler.schedule(Scripted{{2, 2}}, stamp());
  clock.advance(1h);
  EXPECT_EQ(log.text(), "1 2");
  EXPECT_EQ(errors.entries().size(), 2U);
  EXPECT_TRUE(throws<std::runtime_error>([&] { throwing.get(); }, "lost count"));
  EXPECT_TRUE(throws<std::logic_error>([&] { stuck.get(); }, "not after"));
}

TEST_F(Triggered, SkipsTheTimesThatPassDuringARun) {
  auto job = scheduler.schedule(EveryTenSeconds{}, stamp("", 25s));
  clock.advance(65s);
  EXPECT_EQ(log.text(), "10 40");
  EXPECT_EQ(text_of(job.counts()), "2 runs, 0 failures, 4 misses");
}

TEST_F(Triggered, MakesOneLateRunAfterAStepForwardOrNoneOrAll) {
  auto once = scheduler.schedule(EveryTenSeconds{}, nothing);
  auto none = scheduler.schedule(EveryTenSeconds{}, nothing, {.missed_runs = MissedRuns::skip});
  auto all = scheduler.schedule(EveryTenSeconds{}, nothing, {.missed_runs = MissedRuns::catch_up});
  clock.step_wall(35s);
  EXPECT_EQ(text_of(once.counts()), "1 runs, 0 failures, 2 misses");
  EXPECT_EQ(text_of(none.counts()), "0 runs, 0 failures, 3 misses");
  EXPECT_EQ(text_of(all.counts()), "3 runs, 0 failures, 0 misses");
  all.cancel();
  clock.step_wall(24h * 365);  // more times than are counted
  EXPECT_EQ(once.counts().runs, 2U);
  EXPECT_EQ(none.counts().runs, 0U);
  EXPECT_EQ(none.remaining(), 5s);
}

TEST_F(Triggered, RunsNoInstantTwiceWhenTheClockIsSetBack) {
  scheduler.schedule(EveryTenSeconds{}, [&] {
    log.add(std::to_string(clock.wall_now().time_since_epoch() / 1s));
    clock.step_wall(-15s);
  });
  clock.advance(60s);
  EXPECT_EQ(log.text(), "10 20 30");
}

TEST_F(Handle, CancelFreesTheTimerAndItsCapturesAtOnce) {
  auto once = scheduler.schedule(1h, [held = capture()] {});
  auto series = scheduler.schedule_at_fixed_rate(1s, 1h, [held = capture()] {});
  clock.advance(1s);
  EXPECT_TRUE(once.cancel() && series.cancel());
  EXPECT_EQ(log.text(), "freed freed");
  EXPECT_EQ(scheduler.stats().pending, 0U);
  EXPECT_FALSE(once.cancel() || once.run_now() || series.reschedule(1s) || series.next_due());
  EXPECT_TRUE(throws<Cancelled>([&] { series.get(); }));
}

TEST_F(Handle, CancelAndWaitStopsARunAndWaitsForIt) {
  auto job =
      scheduler.schedule_at_fixed_rate(0s, 1s, [&, held = capture()](const std::stop_token& stop) {
        log.add("started");
        await_stop(stop);
        log.add("stopped");
      });
  log.await(1);
  EXPECT_FALSE(job.next_due());
  EXPECT_TRUE(job.cancel_and_wait());
  EXPECT_EQ(log.text(), "started stopped freed");
}

TEST_F(Handle, MovesAOneShotEitherWayAndBetweenClocks) {
  auto later = scheduler.schedule(5s, stamp("later"), {.name = "idle timeout"});
  auto sooner = scheduler.schedule(1h, stamp("sooner"));
  auto wall = scheduler.schedule(1s, stamp("wall"));
  EXPECT_TRUE(later.reschedule(20s) && sooner.reschedule_at(start + 2s));
  EXPECT_TRUE(wall.reschedule_at(clock.wall_now() + 10s));
  EXPECT_EQ(later.next_due(), Deadline(start + 20s));
  EXPECT_EQ(later.next_due()->steady(), start + 20s);
  EXPECT_EQ(wall.next_due()->wall(), clock.wall_now() + 10s);
  EXPECT_FALSE(later.next_due()->wall() || wall.next_due()->steady());
  EXPECT_EQ(later.name(), "idle timeout");
  clock.step_wall(3s);
  clock.advance(2h);
  EXPECT_EQ(log.text(), "sooner2 wall7 later20");
  EXPECT_FALSE(later.reschedule(1s));
  EXPECT_EQ(later.remaining(), 20s - 2h);
}

TEST_F(Handle, MovesTheGridOfAFixedRateAlsoFromInsideARun) {
  ScheduledFuture<void> job;
  job = scheduler.schedule_at_fixed_rate(10s, 10s, [&] {
    stamp()();
    if (job.counts().runs == 1) job.reschedule(1s);
  });
  EXPECT_TRUE(job.reschedule(3s));
  clock.advance(30s);
  EXPECT_EQ(log.text(), "3 13 14 24");
}

TEST_F(Handle, RunNowMakesAOneShotDueAndGivesASeriesAnExtraRun) {
  auto once = scheduler.schedule(1h, stamp("once"));
  auto series = scheduler.schedule(EveryTenSeconds{}, stamp());
  EXPECT_TRUE(once.run_now());
  once.get();
  clock.advance(4s);
  EXPECT_TRUE(series.run_now());
  clock.advance(16s);
  EXPECT_EQ(log.text(), "once0 4 10 20");
}

TEST_F(Handle, RunNowDuringARunFollowsIt) {
  auto job = scheduler.schedule_at_fixed_rate(0s, 10s, gate.blocker());
  gate.await_arrivals();
  EXPECT_TRUE(job.run_now() && job.run_now());
  gate.open();
  clock.advance(0s);
  EXPECT_EQ(job.counts().runs, 2U);
  EXPECT_EQ(job.remaining(), 10s);
}

TEST_F(Handle, AndStatisticsAddUp) {
  scheduler.schedule(1s, nothing);
  scheduler.schedule(1s, thrower("once"));
  scheduler.schedule(1s, nothing).cancel();
  scheduler.schedule_at_fixed_rate(1s, 1s, thrower("series"));
  clock.jump(4s);
  scheduler.execute(gate.blocker());
  gate.await_arrivals();
  const SchedulerStats stats = scheduler.stats();
  gate.open();
  EXPECT_EQ(text_of({stats.runs, stats.failures, stats.misses}), "3 runs, 2 failures, 3 misses");
  EXPECT_EQ(std::tuple(stats.pending, stats.active, stats.cancelled), std::tuple(1U, 1U, 1U));
}

TEST_F(VirtualTime, PassesADayOfJobsThatHandWorkToOtherSchedulers) {
  Scheduler other({.clock = &clock});
  int relayed = 0;
  other.schedule_at_fixed_rate(1min, 1min, [&] { scheduler.execute([&] { ++relayed; }); });
  clock.advance(24h);
  EXPECT_EQ(relayed, 24 * 60);
  EXPECT_EQ(scheduler.now(), start + 24h);
  EXPECT_EQ(other.wall_now(), WallTime(24h));
}

TEST_F(VirtualTime, LetsAJobWaitForWhateverElseIsDueOnTheSameClock) {
  Scheduler other({.clock = &clock});
  DelayQueue<int> queue(&clock);
  queue.push(1, 1s);
  auto peer = other.schedule(1s, nothing);
  auto job = scheduler.schedule(1s, [&] {
    return peer.wait_for(patience) && queue.poll(patience) &&
           scheduler.submit(nothing).wait_for(patience);
  });
  clock.advance(1s);
  EXPECT_TRUE(job.get());
}

TEST_F(VirtualTime, MovesOnAfterTheWallClockHasHitEitherLimit) {
  scheduler.schedule_at_fixed_rate(1s, 1s, stamp());
  for (const hours step : {hours::max(), hours::min(), hours::min(), hours::min()}) {
    clock.step_wall(step);
    clock.advance(1s);
  }
  EXPECT_EQ(log.text(), "1 2 3 4");
}

TEST(RealTime, StartsNothingEarlyOnEitherClock) {
  Scheduler scheduler;
  std::vector<ScheduledFuture<bool>> jobs;
  for (int i = 0; i < 300; ++i) {
    const auto delay = i * 7919us % 20ms;
    const auto in_time = [&](auto due) {
      return scheduler.schedule_at(due, [due] { return decltype(due)::clock::now() >= due; });
    };
    jobs.push_back(in_time(std::chrono::steady_clock::now() + delay));
    jobs.push_back(in_time(std::chrono::system_clock::now() + delay));
  }
  for (auto& job : jobs) EXPECT_TRUE(job.get());
}

TEST(RealTime, WakesForAJobEarlierThanTheOneItSleepsFor) {
  Scheduler scheduler;
  scheduler.schedule(1h, nothing);
  scheduler.schedule_at(scheduler.wall_now() + 1h, nothing);
  for (int i = 0; i < 20; ++i) {
    ASSERT_TRUE(scheduler.schedule(100us, nothing).wait_for(patience));
    ASSERT_TRUE(scheduler.schedule_at(scheduler.wall_now() + 100us, nothing).wait_for(patience));
  }
}

TEST(RealTime, NeverOverlapsTheRunsOfAJobAndEachSeesTheLast) {
  std::atomic<bool> inside = false;
  int runs = 0;  // plain, for ThreadSanitizer
  Scheduler scheduler;
  const auto body = [&] {
    EXPECT_FALSE(inside.exchange(true, std::memory_order_relaxed));
    std::this_thread::yield();
    inside.store(false, std::memory_order_relaxed);
    if (++runs == 500) throw Cancelled("enough");
  };
  auto job = scheduler.schedule_at_fixed_rate(0s, 1ns, body, {.missed_runs = MissedRuns::catch_up});
  while (job.run_now()) std::this_thread::yield();
  job.wait();
  EXPECT_EQ(runs, 500);
}

}  // namespace
}  // namespace crewpool::test
