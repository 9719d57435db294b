// Shutting a scheduler down, and destroying it from anywhere.

#include <optional>
#include <stdexcept>

#include "schedule/fixture.hpp"

namespace crewpool::test {
namespace {

using Shutdown = WithScheduler;
using Destruction = InVirtualTime;

TEST_F(Shutdown, RefusesNewJobsAndFreesTheirCaptures) {
  EXPECT_EQ(scheduler.state(), RunState::running);
  EXPECT_FALSE(scheduler.await_termination(0s));
  scheduler.shutdown();
  scheduler.shutdown();
  EXPECT_TRUE(throws<Rejected>([&] { scheduler.execute([held = capture()] {}); }, "scheduler"));
  EXPECT_TRUE(
      throws<Rejected>([&] { scheduler.schedule_at_fixed_rate(1s, 1s, [held = capture()] {}); }));
  EXPECT_EQ(log.text(), "freed freed");
  EXPECT_TRUE(scheduler.await_termination(std::chrono::hours::max()));
  EXPECT_EQ(scheduler.state(), RunState::terminated);
}

TEST_F(Shutdown, RunsDueOneShotsAndCancelsTheRestAndLeavesThePoolAlone) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 1});
  Scheduler shared(pool, {.clock = &clock});
  occupy(pool, gate);
  auto due_series = shared.schedule_at_fixed_rate(0s, 1s, stamp("series"));
  shared.execute(stamp("a"));
  auto due = shared.submit(stamp("b"));
  auto later = shared.schedule(1ns, stamp("later"));
  shared.shutdown();
  EXPECT_TRUE(due_series.cancelled() && later.cancelled());
  EXPECT_FALSE(due.reschedule(1h));
  EXPECT_EQ(shared.state(), RunState::shutdown);
  gate.open();
  EXPECT_TRUE(shared.await_termination(patience));
  EXPECT_EQ(log.text(), "a0 b0");
  EXPECT_EQ(shared.stats().cancelled, 2U);
  EXPECT_EQ(pool.state(), RunState::running);
}

TEST_F(Shutdown, LetsTheRunOfASeriesFinishFirst) {
  auto job = scheduler.schedule_at_fixed_rate(0s, 1s, [&](const std::stop_token& stop) {
    gate.pass();
    log.add(stop.stop_requested() ? "stopped" : "finished");
  });
  gate.await_arrivals();
  scheduler.shutdown();
  EXPECT_FALSE(job.done() || scheduler.await_termination(1ms));
  gate.open();
  EXPECT_TRUE(scheduler.await_termination(patience));
  EXPECT_TRUE(job.cancelled());
  EXPECT_EQ(log.text(), "finished");
}

TEST_F(Shutdown, KeepsDelayedJobsIfAskedUntilTheLastRunsOrIsCancelled) {
  Scheduler keeping({.clock = &clock, .run_delayed_after_shutdown = true});
  keeping.schedule(5s, stamp());
  keeping.schedule_at_fixed_rate(1s, 1s, stamp("series"));
  auto last = keeping.schedule(1h, stamp());
  keeping.shutdown();
  clock.advance(10s);
  EXPECT_EQ(log.text(), "5");
  EXPECT_FALSE(keeping.await_termination(0s));
  last.cancel();
  EXPECT_TRUE(keeping.await_termination(patience));
}

TEST_F(Shutdown, KeepsRepeatingJobsIfAskedUntilTheyFail) {
  Scheduler keeping(
      {.clock = &clock, .run_periodic_after_shutdown = true, .on_error = errors.error_handler()});
  const auto fails_third = [&] {
    stamp()();
    if (log.entries().size() == 3) throw std::runtime_error("third");
  };
  keeping.schedule_at_fixed_rate(1s, 1s, fails_third, {.stop_on_error = true});
  keeping.schedule(1s, stamp("once"));
  keeping.shutdown();
  clock.advance(10s);
  EXPECT_TRUE(keeping.await_termination(patience));
  EXPECT_EQ(log.text(), "1 2 3");
}

TEST_F(Shutdown, CancelsWhatAPolicyKeptAsSoonAsThatIsTurnedOff) {
  scheduler.set_run_delayed_after_shutdown(true);
  scheduler.set_run_periodic_after_shutdown(true);
  auto once = scheduler.schedule(1s, nothing);
  auto series = scheduler.schedule_with_fixed_delay(1s, 1s, nothing);
  scheduler.shutdown();
  EXPECT_FALSE(once.done());
  scheduler.set_run_delayed_after_shutdown(false);
  EXPECT_TRUE(once.cancelled());
  EXPECT_FALSE(series.done());
  scheduler.set_run_periodic_after_shutdown(false);
  EXPECT_TRUE(series.cancelled());
  EXPECT_TRUE(scheduler.await_termination(patience));
}

TEST_F(Shutdown, NowHandsBackJobsUncancelledToBeRunOnceOrDropped) {
  for (const bool runs : {true, false}) {
    ThreadPool pool({.core_threads = 1, .queue_capacity = 1});
    Scheduler shared(pool, {.clock = &clock});
    pool.pause();
    std::vector<ScheduledFuture<void>> jobs;
    for (const auto delay : {0s, 0s, 0s, 9s}) jobs.push_back(shared.schedule(delay, nothing));
    jobs.push_back(shared.schedule_at_fixed_rate(1s, 1s, nothing));
    EXPECT_TRUE(eventually([&] { return shared.stats().active == 3; }));
    std::vector<Task> tasks = shared.shutdown_now();
    pool.resume();
    EXPECT_TRUE(shared.await_termination(patience));
    EXPECT_EQ(tasks.size(), jobs.size());
    for (auto& job : jobs) EXPECT_FALSE(job.done());
    for (Task& task : tasks) runs ? task() : void();
    tasks.clear();
    for (auto& job : jobs) EXPECT_TRUE(job.done() && job.counts().runs == runs);
    EXPECT_EQ(jobs.front().cancelled(), !runs);
  }
}

TEST_F(Shutdown, NowAsksRunningJobsToStopAndArmsNoSeriesAgain) {
  scheduler.set_run_periodic_after_shutdown(true);
  const auto until_stopped = [&](const std::stop_token& stop) {
    log.add("started");
    await_stop(stop);
  };
  auto once = scheduler.submit(until_stopped);
  auto series = scheduler.schedule_at_fixed_rate(0s, 1s, until_stopped);
  log.await(2);
  EXPECT_TRUE(scheduler.shutdown_now().empty());
  EXPECT_TRUE(scheduler.await_termination(patience));
  EXPECT_TRUE(once.done() && !once.cancelled() && series.cancelled());
}

TEST_F(Shutdown, CannotBeAwaitedByAJob) {
  auto job = scheduler.submit([&] { return scheduler.await_termination(1s); });
  EXPECT_TRUE(throws<std::logic_error>([&] { job.get(); }, "wait for itself"));
}

TEST_F(Destruction, WaitsForDueJobsAndLeavesHandlesSafeToUse) {
  ScheduledFuture<void> series;
  ScheduledFuture<void> delayed;
  {
    Scheduler scheduler(
        {.clock = &clock, .run_delayed_after_shutdown = true, .run_periodic_after_shutdown = true});
    series = scheduler.schedule_at_fixed_rate(1s, 1s, nothing, {.name = "heartbeat"});
    delayed = scheduler.schedule(5s, nothing);
    scheduler.execute(stamp());
  }
  EXPECT_EQ(log.text(), "0");
  clock.advance(2s);
  EXPECT_TRUE(series.cancelled() && delayed.cancelled());
  EXPECT_FALSE(series.run_now() || delayed.reschedule_at(clock.wall_now()) || delayed.next_due());
  EXPECT_EQ(delayed.remaining(), 3s);
  EXPECT_EQ(series.name(), "heartbeat");
}

TEST_F(Destruction, WaitsForKeptDelayedJobsOnTheRealClock) {
  Scheduler({.run_delayed_after_shutdown = true}).schedule(5ms, log.adder("kept"));
  EXPECT_EQ(log.text(), "kept");
}

TEST_F(Destruction, MayFollowThatOfTheClock) {
  std::optional<ManualClock> early(std::in_place);
  Scheduler scheduler({.clock = &*early});
  early.reset();
  EXPECT_EQ(scheduler.submit([] { return 1; }).get(), 1);
}

TEST_F(Destruction, ByItsOwnJobStillRunsWhatIsDue) {
  std::optional<Scheduler> scheduler(std::in_place);
  auto series = scheduler->schedule_at_fixed_rate(0s, 1h, [&] {
    gate.pass();
    scheduler->execute(log.adder("due"));
    scheduler.reset();
  });
  gate.open();
  series.wait();
  EXPECT_TRUE(series.cancelled());
  EXPECT_EQ(log.await(1), Strings{"due"});
}

TEST_F(Destruction, ByAJobThatThenClosesThePoolStillRunsWhatIsDue) {
  for (int round = 0; round < 50; ++round) {
    Gate scheduled;
    ThreadPool pool({.core_threads = 2});
    std::optional<Scheduler> scheduler(std::in_place, pool);
    std::vector<ScheduledFuture<void>> due;
    auto job = scheduler->submit([&] {
      scheduled.pass();
      for (int i = 0; i < 100; ++i) due.push_back(scheduler->submit(nothing));
      scheduler.reset();
      pool.shutdown();
    });
    scheduled.open();
    job.get();
    for (auto& each : due) ASSERT_NO_THROW(each.get());
  }
}

TEST_F(Destruction, ByOnErrorDoesNotWaitForTheJobThatFailed) {
  std::optional<Scheduler> scheduler;
  scheduler.emplace(SchedulerOptions{
      .clock = &clock, .on_error = [&](const std::exception_ptr&) { scheduler.reset(); }});
  auto job = scheduler->schedule_at_fixed_rate(1s, 1s, thrower("fatal"));
  clock.advance(5s);
  EXPECT_FALSE(scheduler);
  EXPECT_TRUE(job.cancelled());
}

// A job whose capture destroys the scheduler, however the job ends.
class DestructionByACapture : public InVirtualTime {
 protected:
  void TearDown() override {
    EXPECT_EQ(log.await(1), Strings{"destroyed"});
    job.wait();
  }

  ThreadPool pool{1};
  std::optional<Scheduler> scheduler{std::in_place, pool, SchedulerOptions{.clock = &clock}};
  ScheduledFuture<void> job = scheduler->schedule(1s, [held = on_destruction([this] {
                                                         scheduler.reset();
                                                         log.add("destroyed");
                                                       })] {});

  std::vector<Task> taken_from_the_pool() {
    pool.pause();
    job.run_now();
    EXPECT_TRUE(eventually([&] { return pool.stats().queued == 1; }));
    return pool.shutdown_now();
  }
};

TEST_F(DestructionByACapture, FollowsItsRun) { clock.advance(1s); }
TEST_F(DestructionByACapture, FollowsItsCancellation) { job.cancel(); }
TEST_F(DestructionByACapture, FollowsAShutdown) { scheduler->shutdown(); }
TEST_F(DestructionByACapture, FollowsAnImmediateShutdown) { scheduler->shutdown_now(); }
TEST_F(DestructionByACapture, FollowsItsRefusalByThePool) {
  pool.shutdown();
  job.run_now();
}
TEST_F(DestructionByACapture, FollowsItsDropOutsideAStoppedPool) { taken_from_the_pool(); }
TEST_F(DestructionByACapture, FollowsItsRunOutsideAStoppedPool) { taken_from_the_pool().at(0)(); }

}  // namespace
}  // namespace crewpool::test
