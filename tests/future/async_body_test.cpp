// Bodies that return a Future, wherever they are given.

#include <algorithm>
#include <atomic>
#include <vector>

#include "future/fixture.hpp"

namespace crewpool::test {
namespace {

class AsyncBodies : public Composition {
 protected:
  // Logs its start and its end, with the name that it owns.
  auto slow(std::string name, Duration span) {
    return [this, name = std::make_unique<std::string>(std::move(name)), span]() -> Future<void> {
      log.add("+" + *name);
      co_await sleep_for(scheduler, span);
      log.add("-" + *name);
    };
  }

  Scheduler scheduler{pool, {.clock = &clock}};
};

TEST_F(AsyncBodies, SubmitAndScheduleGiveTheInnerResult) {
  const auto body = [&] { return pool.submit([] { return 4; }); };
  Future<int> submitted = pool.submit(body);
  ScheduledFuture<int> scheduled = scheduler.schedule(1s, body);
  clock.advance(1s);
  EXPECT_EQ(submitted.get() + scheduled.get() + invoke_any(pool, std::vector{body}), 12);
}

TEST_F(AsyncBodies, CapturesLiveUntilTheEndEverywhere) {
  TaskGroup group(pool);
  pool.execute(slow("execute", 1s));
  pool.submit(slow("submit", 2s));
  group.spawn(slow("spawn", 3s));
  ready_future().then(pool, slow("then", 4s));
  scheduler.execute(slow("job", 5s));
  log.await(5);
  pool.wait_idle();
  clock.advance(5s);
  group.wait();
  EXPECT_TRUE(contains(log.text(), "-execute -submit -spawn -then -job"));
}

TEST_F(AsyncBodies, AnUnreadFailureIsReported) {
  pool.execute([] { return failed_future("inner"); });
  EXPECT_EQ(reported(), "inner");
}

TEST_F(AsyncBodies, RunsOfASeriesNeverOverlap) {
  auto series = scheduler.schedule_at_fixed_rate(0s, 1s, slow("run", 2500ms));
  clock.advance(6s);
  EXPECT_EQ(log.text(), "+run -run +run -run +run");
  EXPECT_TRUE(series.cancel_and_wait());
  EXPECT_EQ(series.counts().runs, 3U);
}

TEST_F(AsyncBodies, AFailedRunIsCountedAndTheSeriesGoesOn) {
  const auto series = scheduler.schedule_with_fixed_delay(0s, 1s, [&]() -> Future<void> {
    co_await sleep_for(scheduler, 1s);
    throw std::runtime_error("late");
  });
  const auto cancelled =
      scheduler.schedule_with_fixed_delay(3500ms, 1h, [] { return cancelled_future(); });
  clock.advance(3500ms);
  EXPECT_EQ(series.counts().failures, 2U);
  EXPECT_EQ(scheduler.stats().failures, 3U);
  EXPECT_FALSE(cancelled.done());
  EXPECT_EQ(reported(), "late late crewpool: the future of a run was cancelled");
}

TEST_F(AsyncBodies, AJobKnowsWhenItWasDue) {
  const WallTime start = scheduler.wall_now();
  std::vector<std::optional<WallTime>> seen;
  auto series = scheduler.schedule_at_fixed_rate(2s, 1h, [&]() -> Future<void> {
    seen.push_back(this_task::scheduled_for());
    co_await sleep_for(scheduler, 1s);
    seen.push_back(this_task::scheduled_for());
  });
  scheduler.schedule(4s, [&] { seen.push_back(this_task::scheduled_for()); });
  clock.advance(4s);
  EXPECT_EQ(seen, (decltype(seen){start + 2s, start + 2s, start + 4s}));
  EXPECT_FALSE(pool.submit(this_task::scheduled_for).get());
}

TEST_F(AsyncBodies, TasksOfOneKeyNeverOverlap) {
  KeyedExecutor<int> keyed(pool);
  keyed.execute(1, slow("a", 2s));
  keyed.execute(2, slow("other", 3s));
  auto last = keyed.submit(1, slow("b", 2s));
  pool.wait_idle();
  clock.advance(2s);
  pool.wait_idle();
  clock.advance(2s);
  last.get();
  EXPECT_EQ(log.text(), "+a +other -a +b -other -b");
  pool.wait_idle();
  EXPECT_EQ(keyed.busy_keys(), 0U);
}

TEST_F(AsyncBodies, ItsStepsRunUnderThePlaceThatItHolds) {
  ThreadPool other(options(1));
  SerialExecutor serial(pool);
  pool.pause();
  serial.execute([&] {
    return other.submit(log.adder("away"))
        .then(serial, log.adder("then"))
        .then(other, [&]() -> Future<void> {
          co_await resume_on(serial);
          log.add("resumed");
        });
  });
  auto later = serial.submit(log.adder("later"));
  pool.resume();
  later.get();
  EXPECT_EQ(log.text(), "away then resumed later");
}

TEST_F(AsyncBodies, WaitingForALaterTaskOfItsOwnKeyIsALogicError) {
  SerialExecutor serial(pool);
  const auto later = [&] { return serial.submit([] {}); };
  EXPECT_THROW(serial.submit(later).get(), std::logic_error);
  EXPECT_THROW(serial.submit([&]() -> Future<void> { co_await later(); }).get(), std::logic_error);
  EXPECT_THROW(serial.submit([&] { later().get(); }).get(), std::logic_error);
  EXPECT_THROW(serial.submit([&] { return when_all(later(), ready_future()); }).get(),
               std::logic_error);
  const auto from_afar = [&] {
    auto task = later();
    task.wait();
    return task;
  };
  EXPECT_THROW(serial.submit([&] { return pool.submit(from_afar); }).get(), std::logic_error);
  EXPECT_EQ(serial.submit([&] { return when_any(later(), pool.submit([] {})); }).get().index, 1U);
  later().get();
}

TEST_F(AsyncBodies, AWorkerThatWaitsForALaterTaskHelpsTheHolder) {
  SerialExecutor serial(pool);
  const int result = pool.submit([&] {
                           serial.execute([&]() -> Future<void> { co_await pool.submit([] {}); });
                           return serial.submit([] { return 5; }).get();
                         })
                         .get();
  EXPECT_EQ(result, 5);
}

TEST_F(AsyncBodies, ALoopOfContinuationsKeepsNoneOfItsPast) {
  const auto alive = std::make_shared<int>();
  long most_alive = 0;
  const std::function<Future<int>(int)> loop = [&](int left) {
    most_alive = std::max(most_alive, alive.use_count());
    if (left == 0) return ready_future(9);
    return pool.submit([] {}).then(pool, [&loop, left, alive] { return loop(left - 1); });
  };
  EXPECT_EQ(loop(very_many / 10).get(), 9);
  EXPECT_LT(most_alive, 5);
}

}  // namespace
}  // namespace crewpool::test
