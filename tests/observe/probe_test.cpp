// What a Probe shows of a pool: timings and their histograms, the names of tasks, and dumps.

#include <crewpool/crewpool.hpp>

#include <cmath>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "fixture.hpp"
#include "observe/text.hpp"
#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;
using std::invalid_argument;

TEST(Histogram, PercentilesAreNeverLowAndAtMostATenthHigh) {
  for (std::chrono::nanoseconds unit = 1ns; unit < 1min; unit *= 7) {
    Histogram times;
    for (int i = 1; i <= 1000; ++i) times.add(unit * i);
    for (int percent = 1; percent <= 100; ++percent) {
      EXPECT_GE(times.percentile(percent), unit * percent * 10);
      EXPECT_LE(times.percentile(percent), unit * percent * 11);
    }
    EXPECT_EQ(times.percentile(0), times.percentile(0.1));
    EXPECT_EQ(times.percentile(100), unit * 1000);
  }
}

TEST(Histogram, RoundingDoesNotRaiseAPercentilesRank) {
  Histogram times;
  for (int i = 1; i <= 41'000; ++i) times.add(i <= 40'959 ? 1ms : 1000ms);
  EXPECT_EQ(times.percentile(99.9), 1ms);
  EXPECT_EQ(times.percentile(99.900001), 1s);
}

TEST(Histogram, CountsExactlyUpToARoundLimit) {
  Histogram times;
  for (const auto span : {250ms - 1ns, 250ms + 0ns, 250ms + 1ns}) times.add(span);
  EXPECT_EQ(times.count_at_most(240ms), 0U);
  EXPECT_EQ(times.count_at_most(250ms), 2U);
  EXPECT_EQ(times.count_at_most(259ms), 2U);
  EXPECT_EQ(times.count_at_most(Duration::never()), 3U);
  EXPECT_EQ(times.mean(), 250ms);
  EXPECT_DOUBLE_EQ(times.sum().count(), 0.75);
}

TEST(Histogram, TakesAnyDuration) {
  Histogram times;
  EXPECT_EQ(times.percentile(50), 0ns);
  EXPECT_EQ(times.mean(), 0ns);
  times.add(-1s);
  times.add(Duration::never());
  EXPECT_EQ(times.percentile(50), 0ns);
  EXPECT_EQ(times.percentile(99), std::chrono::nanoseconds::max());
  EXPECT_EQ(times.count_at_most(-1ns), 0U);
  for (const double percent : {-1.0, 100.5, std::nan("")}) {
    EXPECT_TRUE(throws<invalid_argument>([&] { times.percentile(percent); }, "percent"));
  }
}

TEST(Histogram, GivesWhatCameSinceAnEarlierReading) {
  Histogram times;
  times.add(1s);
  const Histogram earlier = times;
  times.add(2ms);
  EXPECT_EQ(times.since(earlier).count(), 1U);
  EXPECT_EQ(times.since(earlier).max(), 2ms);
  EXPECT_EQ(times.since(times).count(), 0U);
  EXPECT_TRUE(throws<invalid_argument>([&] { earlier.since(times); }, "earlier"));
}

TEST(Timings, AreOffUnlessAskedFor) {
  ThreadPool pool(1);
  pool.submit([] {}, {.name = "ignored"}).get();
  EXPECT_FALSE(Probe(pool).timings());
  EXPECT_TRUE(contains(dump(pool), "completed 1"));
  EXPECT_TRUE(contains(dump(pool), "not tracked without PoolOptions::metrics"));
}

TEST(Timings, TellWaitingFromRunning) {
  ThreadPool pool(metered());
  pool.pause();
  pool.execute([] { let_pass(2ms); });
  let_pass(3ms);
  const auto resumed = std::chrono::steady_clock::now();
  pool.resume();
  pool.wait_idle();
  const PoolTimings timings = timings_of(pool);
  EXPECT_GE(timings.queue_wait.max(), 3ms);
  EXPECT_GE(timings.run_time.max(), 2ms);
  EXPECT_LE(timings.run_time.max(), std::chrono::steady_clock::now() - resumed);
}

TEST(Timings, CountEveryTaskOfAFloodAndMissNoSlowOne) {
  constexpr std::uint64_t tasks = 20'000;
  ThreadPool pool(metered({.core_threads = 2}));
  for (std::uint64_t i = 0; i < tasks; ++i) {
    pool.execute([i] {
      if (i == 12'345) let_pass(5ms);
    });
  }
  pool.wait_idle();
  const PoolTimings timings = timings_of(pool);
  EXPECT_EQ(timings.queue_wait.count(), tasks);
  EXPECT_EQ(timings.run_time.count(), tasks);
  EXPECT_GE(timings.run_time.max(), 5ms);
  EXPECT_GE(timings.waits_timed, tasks / 17);
}

TEST(Timings, TimeEveryWaitOfATrickleThatFollowsAFlood) {
  Gate gate;
  ThreadPool pool(metered());
  for (int i = 0; i < 5'000; ++i) pool.execute([] {});
  occupy(pool, gate);
  const PoolTimings before = timings_of(pool);
  let_pass(20ms);  // longer than any tick
  for (int i = 0; i < 50; ++i) pool.execute([] {});
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(timings_of(pool).waits_timed - before.waits_timed, 50U);
}

TEST(Timings, OutliveTheWorkers) {
  ThreadPool pool(metered({.core_threads = 0, .max_threads = 1, .keep_alive = 1ms}));
  for (int i = 0; i < 3; ++i) {
    pool.submit([] {}).get();
    ASSERT_TRUE(eventually([&] { return Probe(pool).snapshot()->workers.empty(); }));
  }
  pool.close();
  EXPECT_EQ(timings_of(pool).run_time.count(), 3U);
  EXPECT_EQ(timings_of(pool).waits_timed, 3U);
}

TEST(Timings, ShowHowLateJobsStart) {
  ManualClock clock;
  Scheduler scheduler({.clock = &clock, .metrics = true});
  scheduler.schedule(1s, [] {});
  clock.jump(4s);
  scheduler.schedule_at_fixed_rate(1s, 1s, [] {});
  clock.advance(2s);
  const Histogram lateness = timings_of(scheduler).timer_lateness;
  EXPECT_EQ(lateness.count(), 3U);
  EXPECT_EQ(lateness.count_at_most(0s), 2U);
  EXPECT_EQ(lateness.max(), 3s);
}

TEST(Timings, CannotBeSwitchedOnThroughASchedulerOnAnotherPool) {
  ThreadPool pool(1);
  EXPECT_TRUE(throws<invalid_argument>([&] { const Scheduler scheduler(pool, {.metrics = true}); },
                                       "PoolOptions::metrics"));
}

TEST(Timings, CanBeReadWhileWorkersComeAndGo) {
  auto pool = std::make_unique<ThreadPool>(metered(
      {.core_threads = 0, .max_threads = 4, .keep_alive = 1us, .growth = Growth::threads_first}));
  const Probe probe(*pool);
  const std::jthread reader([&] {
    std::uint64_t seen = 0;
    while (const auto timings = probe.timings()) {
      EXPECT_GE(timings->run_time.count(), seen);
      seen = timings->run_time.count();
      const PoolSnapshot snapshot = probe.snapshot().value_or(PoolSnapshot());
      for (const auto& [number, task] : snapshot.workers) {
        EXPECT_TRUE(!task || task->name == "busy");
      }
    }
  });
  for (int i = 0; i < 2'000; ++i) pool->execute([] {}, {.name = "busy"});
  pool.reset();
  EXPECT_EQ(dump(probe), "pool: destroyed\n");
}

// Every way out of the queue, for tasks that carry a name and a time. LeakSanitizer checks the
// rest.
class MeteredQueue : public testing::TestWithParam<bool> {
 protected:
  static PoolOptions options(PoolOptions base = {.core_threads = 1}) {
    if (GetParam()) base.queue = std::make_shared<PriorityQueue>();
    return metered(std::move(base));
  }
  const TaskOptions named{.name = "named"};
};
INSTANTIATE_TEST_SUITE_P(FifoAndCustom, MeteredQueue, testing::Bool());

TEST_P(MeteredQueue, CancellingFreesTheCapturesAndThePlaceAtOnce) {
  Gate gate;
  int freed = 0;
  ThreadPool pool(options({.core_threads = 1, .queue_capacity = 1, .when_full = WhenFull::reject}));
  occupy(pool, gate);
  for (int i = 1; i <= 3'000; ++i) {
    ASSERT_TRUE(pool.submit([capture = on_destruction([&] { ++freed; })] {}, named).cancel());
    ASSERT_EQ(freed, i);
  }
  gate.open();
  pool.close();
  EXPECT_EQ(pool.stats().cancelled, 3'000U);
  EXPECT_EQ(timings_of(pool).queue_wait.count(), 1U);
}

TEST_P(MeteredQueue, DiscardingDropsTheOldestButNoContinuation) {
  Gate gate;
  ThreadPool pool(
      options({.core_threads = 1, .queue_capacity = 2, .when_full = WhenFull::discard_oldest}));
  auto first = pool.submit([] { return 1; });
  first.wait();
  occupy(pool, gate);
  auto continuation = std::move(first).then(pool, [](int value) { return value + 1; });
  auto oldest = pool.submit([] {}, named);
  auto newest = pool.submit([] { return 3; }, named);
  gate.open();
  EXPECT_THROW(oldest.get(), Rejected);
  EXPECT_EQ(continuation.get(), 2);
  EXPECT_EQ(newest.get(), 3);
}

TEST_P(MeteredQueue, TasksHandedBackOutliveThePool) {
  Log log;
  std::vector<Task> tasks;
  std::optional<Future<void>> dropped;
  {
    ThreadPool pool(options());
    pool.pause();
    pool.execute(log.adder("ran"), named);
    dropped = pool.submit([] {}, named);
    tasks = pool.shutdown_now();
  }
  ASSERT_EQ(tasks.size(), 2U);
  tasks.front()();
  tasks.clear();
  EXPECT_EQ(log.text(), "ran");
  EXPECT_TRUE(dropped->cancelled());
}

TEST_P(MeteredQueue, HooksAndContextStillApply) {
  Log log;
  ContextLocal<std::string> request;
  ThreadPool pool(options({.core_threads = 1, .before_task = [&] { log.add(*request.get()); }}));
  const auto scope = request.set("7");
  pool.submit([&] { pool.submit(log.adder("inner"), named).get(); }, named).get();
  EXPECT_EQ(log.text(), "7 7 inner");
  EXPECT_EQ(timings_of(pool).run_time.count(), 2U);
  EXPECT_EQ(timings_of(pool).queue_wait.count(), 1U);
}

TEST_P(MeteredQueue, ANameIsCopiedAndShownWhileItsTaskRuns) {
  ThreadPool pool(options());
  const auto own_name = [&] { return running_task(pool).name; };
  pool.pause();
  auto submitted = pool.submit(own_name, {.name = std::string(40, 's')});
  auto unnamed = pool.submit(own_name);
  auto offered = pool.try_submit(own_name, {.name = "offered"});
  pool.resume();
  EXPECT_EQ(submitted.get(), std::string(40, 's'));
  EXPECT_EQ(unnamed.get(), "");
  EXPECT_EQ(offered.value().get(), "offered");
}

TEST(Names, EachTaskOfAFloodKeepsItsOwn) {
  int right = 0;
  ThreadPool pool(metered());
  for (int i = 0; i < 5'000; ++i) {
    const std::string name = i % 7 == 0 ? "" : std::to_string(i % 300);
    pool.execute([&, name] { right += running_task(pool).name == name ? 1 : 0; }, {.name = name});
  }
  pool.wait_idle();
  EXPECT_EQ(right, 5'000);
}

TEST(Names, ALongOneIsCutBetweenCharacters) {
  ThreadPool pool(metered());
  const std::string fits(task_name_limit - 1, 'a');
  EXPECT_EQ(pool.submit([&] { return running_task(pool).name; }, {.name = fits + "€"}).get(), fits);
}

TEST(Names, AScheduledJobShowsItsOwn) {
  Log log;
  ManualClock clock;
  Scheduler scheduler({.clock = &clock, .metrics = true});
  const auto note_name = [&] {
    const PoolSnapshot snapshot = Probe(scheduler).snapshot().value();
    for (const auto& [number, task] : snapshot.workers) {
      if (task) log.add(task->name);
    }
  };
  scheduler.schedule(1s, note_name, {.name = "once"});
  scheduler.schedule_at_fixed_rate(2s, 1s, note_name, {.name = "series"});
  clock.advance(1s);
  ASSERT_TRUE(eventually([&] { return Probe(scheduler).snapshot()->stats.active == 0; }));
  clock.advance(1s);
  EXPECT_EQ(log.text(), "once series");
}

TEST(Names, AJobRunByItsWaiterShowsInsideThatTask) {
  ThreadPool pool(metered());
  const auto outer = [&] {
    EXPECT_TRUE(contains(pool.submit([&] { return dump(pool); }, {.name = "inner"}).get(),
                         R"(, now in "inner")"));
    return running_task(pool);
  };
  const RunningTask afterwards = pool.submit(outer, {.name = "outer"}).get();
  EXPECT_EQ(afterwards.name, "outer");
  EXPECT_EQ(afterwards.nested_name, "");
}

TEST(Names, AJobRunByItsSubmitterDoesNotRenameThatTask) {
  ThreadPool pool(
      metered({.core_threads = 1, .queue_capacity = 0, .when_full = WhenFull::caller_runs}));
  const auto outer = [&] {
    pool.submit([] {}, {.name = "inner"}).get();
    return running_task(pool).name;
  };
  EXPECT_EQ(pool.submit(outer).get(), "");
  EXPECT_EQ(pool.stats().ran_on_caller, 1U);
}

TEST(Names, BytesThatAreNoUtf8AreSpelledOut) {
  EXPECT_EQ(detail::as_utf8("aé€😀"), "aé€😀");
  EXPECT_EQ(detail::as_utf8(std::string("\0\x80\xe2\x82", 4)), R"(\x00\x80\xe2\x82)");
  EXPECT_EQ(detail::as_utf8("\xc0\xaf"), R"(\xc0\xaf)");                  // overlong
  EXPECT_EQ(detail::as_utf8("\xed\xa0\x80"), R"(\xed\xa0\x80)");          // a surrogate
  EXPECT_EQ(detail::as_utf8("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)");  // past the last
}

TEST(Dump, ShowsLimitsCountsAndWorkers) {
  const PoolSnapshot pool{
      .name = "a\"b\n\xff",
      .paused = true,
      .has_metrics = true,
      .limits = {2, 4, unbounded, 60s, false},
      .stats = {2, 1, 3, 5, 60, 7, 8, 9, 10, 11, 12, 13},
      .workers = {{1, RunningTask{.name = "café\n", .running_for = 1056ms}}, {3}}};
  EXPECT_EQ(dump(pool), R"(pool "a\"b\n\xff": running, paused
  limits: core 2, max 4, queue unbounded, keep-alive 60.0 s
  threads: 2, active 1, largest 3, failed to start 13
  tasks: queued 5, completed 60, failed 7, cancelled 8, expired 10
  when full: rejected 9, ran on caller 11, overflowed 12
  worker 1: running "café\n" for 1.05 s
  worker 3: idle
)");
}

TEST(Dump, ShowsALivePool) {
  Gate gate;
  ThreadPool pool(metered());
  pool.execute(gate.blocker(), {.name = "stuck"});
  gate.await_arrivals();
  let_pass(2ms);
  EXPECT_GE(running_task(pool).running_for, 2ms);
  EXPECT_TRUE(contains(dump(pool), R"(worker 1: running "stuck" for )"));
  gate.open();
  pool.wait_idle();
  EXPECT_TRUE(contains(dump(pool), "worker 1: idle"));
  EXPECT_TRUE(contains(dump(pool), "run time: p50 "));
}

}  // namespace
}  // namespace crewpool::test
