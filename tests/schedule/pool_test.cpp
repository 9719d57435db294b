// A scheduler and its pool: order, room, hooks, context, and a pool that ends first.

#include <stdexcept>

#include "schedule/fixture.hpp"

namespace crewpool::test {
namespace {

using OnAPool = InVirtualTime;

Task logging(Log& log, std::string entry, Task task) {
  return [&log, entry = std::move(entry), task = std::move(task)]() mutable {
    log.add(entry);
    task();
  };
}

TEST_F(OnAPool, OfItsOwnASlowJobDelaysNoOther) {
  Scheduler scheduler({.name = "timers"});
  for (int i = 0; i < 8; ++i) scheduler.schedule(1ms, gate.blocker());
  gate.await_arrivals(8);
  gate.open();
  EXPECT_EQ(scheduler.name(), "timers");
}

TEST_F(OnAPool, OfYoursErrorsGoToThatPool) {
  ThreadPool pool({.on_error = errors.error_handler()});
  EXPECT_TRUE(throws<std::invalid_argument>(
      [&] { Scheduler(pool, {.on_error = log.error_handler()}); }, "on_error"));
  Scheduler(pool).execute(thrower("mine"));
  EXPECT_EQ(errors.text(), "mine");
  EXPECT_EQ(pool.stats().completed, pool.stats().failed);
}

TEST_F(OnAPool, JobsStartByDueTimeAndThenInTheOrderFirstScheduled) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 5});
  Scheduler scheduler(pool, {.clock = &clock});
  scheduler.schedule_at_fixed_rate(1s, 1s, log.adder("series"));
  Strings expected{"series", "early", "series"};
  for (int i = 0; i < 200; ++i) {
    scheduler.schedule(2s, log.adder(expected.emplace_back(std::to_string(i))));
  }
  scheduler.schedule(2s - 1ns, log.adder("early"));
  clock.advance(1s);
  clock.jump(1s);
  EXPECT_EQ(log.entries(), expected);
}

TEST_F(OnAPool, ThatIsFullDueJobsWaitForRoomUnderEveryPolicy) {
  for (const WhenFull policy : {WhenFull::block, WhenFull::reject, WhenFull::caller_runs,
                                WhenFull::discard, WhenFull::discard_oldest}) {
    for (const std::size_t capacity : {0U, 2U}) {
      Log order;
      Gate busy;
      ThreadPool pool({.core_threads = 1, .queue_capacity = capacity, .when_full = policy});
      Scheduler scheduler(pool);
      occupy(pool, busy);
      for (const char* name : {"a", "b", "c", "d"}) scheduler.execute(order.adder(name));
      // Time is still kept: a job that falls due behind the others is found so.
      auto last = scheduler.schedule(1ms, order.adder("cancelled"));
      EXPECT_TRUE(eventually(
          [&] { return scheduler.stats().active == 5 && pool.stats().queued == capacity; }));
      EXPECT_LT(last.remaining(), 1ns);
      EXPECT_TRUE(last.cancel());
      EXPECT_EQ(order.text(), "");
      busy.open();
      EXPECT_EQ(order.await(4), (Strings{"a", "b", "c", "d"}));
      const PoolStats stats = pool.stats();
      EXPECT_EQ(stats.rejected + stats.overflowed + stats.ran_on_caller, 0U);
    }
  }
}

TEST_F(OnAPool, ThatDiscardsItsOldestAQueuedJobIsSpared) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 2, .when_full = WhenFull::discard_oldest});
  Scheduler scheduler(pool);
  occupy(pool, gate);
  scheduler.execute(log.adder("job"));
  EXPECT_TRUE(eventually([&] { return pool.stats().queued == 1; }));
  pool.execute(log.adder("older"));
  pool.execute(log.adder("newer"));
  gate.open();
  EXPECT_EQ(log.await(2), (Strings{"job", "newer"}));
}

TEST_F(OnAPool, ThatGrowsAWaitingJobGetsTheNewThread) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 0});
  Scheduler scheduler(pool);
  occupy(pool, gate);
  auto job = scheduler.submit(nothing);
  EXPECT_TRUE(eventually([&] { return scheduler.stats().active == 1; }));
  pool.resize({.max_threads = 2});
  EXPECT_TRUE(job.wait_for(patience / 2));
  gate.open();
}

TEST_F(OnAPool, ThatFailsToStartThreadsADueJobIsOfferedAgain) {
  std::atomic<int> attempts = 0;
  ThreadPool pool({.core_threads = 1, .thread_factory = [&](std::function<void()> body) {
                     return ++attempts < 3 ? std::thread() : std::thread(std::move(body));
                   }});
  Scheduler scheduler(pool, {.clock = &clock});
  scheduler.schedule(1s, stamp());
  clock.advance(1s);
  EXPECT_EQ(log.text(), "1");
}

TEST_F(OnAPool, ThatHasRoomButNoThreadADueJobWaitsBetweenTries) {
  std::atomic<int> attempts = 0;
  ThreadPool pool({.core_threads = 1, .thread_factory = [&](std::function<void()> body) {
                     return ++attempts < 10 ? std::thread() : std::thread(std::move(body));
                   }});
  Scheduler scheduler(pool);
  const auto before = std::chrono::steady_clock::now();
  scheduler.submit(nothing).get();
  EXPECT_GE((std::chrono::steady_clock::now() - before) / 1ms, 40);
}

TEST_F(OnAPool, ThatIsPausedASeriesMakesOneLateRunOnResuming) {
  ThreadPool pool(1);
  Scheduler scheduler(pool, {.clock = &clock});
  auto job = scheduler.schedule_at_fixed_rate(1s, 1s, stamp());
  const auto pause_and_stall = [&] {
    pool.pause();
    clock.jump(5s);
  };
  pool.submit(pause_and_stall).get();
  EXPECT_EQ(job.remaining(), -4s);
  pool.resume();
  clock.advance(1s);
  EXPECT_EQ(log.text(), "5 6");
}

TEST_F(OnAPool, ThatIsShutDownJobsAreRejectedWhenDueOrWaitingForRoom) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 0, .on_error = errors.error_handler()});
  Scheduler scheduler(pool, {.clock = &clock});
  occupy(pool, gate);
  auto waiting = scheduler.submit(nothing);
  auto series = scheduler.schedule_at_fixed_rate(1s, 1s, [held = capture()] {});
  EXPECT_TRUE(eventually([&] { return scheduler.stats().active == 1; }));
  pool.shutdown();
  EXPECT_TRUE(throws<Rejected>([&] { waiting.get(); }, "shut down"));
  EXPECT_EQ(text_of(waiting.counts()), "0 runs, 0 failures, 0 misses");
  clock.advance(1s);
  EXPECT_TRUE(throws<Rejected>([&] { series.get(); }, "shut down"));
  EXPECT_EQ(log.text() + errors.text(), "freed");
  gate.open();
}

TEST_F(OnAPool, ThatIsStoppedRunningJobsAreAskedToStopAndQueuedOnesHoldNothingUp) {
  ThreadPool pool(1);
  std::vector<Task> handed_back;
  ScheduledFuture<void> queued;
  {
    Scheduler scheduler(pool);
    scheduler.schedule_at_fixed_rate(0s, 1h, [&](const std::stop_token& stop) {
      log.add("started");
      await_stop(stop);
    });
    log.await(1);
    queued = scheduler.submit(log.adder("queued"));
    EXPECT_TRUE(eventually([&] { return pool.stats().queued == 1; }));
    handed_back = pool.shutdown_now();
  }
  EXPECT_TRUE(queued.cancelled());
  handed_back.at(0)();
  EXPECT_EQ(log.text(), "started");
}

TEST_F(OnAPool, AWorkerThatWaitsForADueJobRunsItBetweenTheHooks) {
  for (const std::size_t capacity : {0U, 8U}) {
    Log events;
    ContextLocal<int> local;
    ThreadPool pool({.core_threads = 1,
                     .queue_capacity = capacity,
                     .before_task = events.adder("before"),
                     .after_task = [&](const std::exception_ptr&) { events.add("after"); }});
    Scheduler scheduler(pool);
    auto waiter = pool.submit([&] {
      auto job = scheduler.schedule(1ms, [&] { events.add(local.get() ? "tainted" : "job"); });
      const auto scope = local.set(1);
      job.get();
      return events.text();
    });
    EXPECT_EQ(waiter.get(), "before before job after");
  }
}

TEST_F(OnAPool, CancellingASeriesStopsTheJobThatItWaitsFor) {
  ThreadPool pool(1);
  Scheduler scheduler(pool, {.clock = &clock});
  auto waiter = scheduler.schedule_at_fixed_rate(0s, 1h, [&] {
    const auto report = [&](const std::stop_token& stop) {
      gate.pass();
      log.add(stop.stop_requested() ? "stopped" : "undisturbed");
    };
    scheduler.submit(report).get();
  });
  gate.await_arrivals();
  waiter.cancel();
  gate.open();
  EXPECT_EQ(log.await(1), Strings{"stopped"});
}

TEST_F(OnAPool, AJobCanWaitForOneThatItAddsWhileTheClockIsStillDispatching) {
  Gate added;
  std::atomic<int> started = 0;
  // The second thread's start holds up the dispatch until the timekeeper has seen the new job.
  ThreadPool pool({.core_threads = 3, .thread_factory = [&](std::function<void()> body) {
                     if (++started == 2) {
                       added.pass();
                       let_pass(5ms);
                     }
                     return std::thread(std::move(body));
                   }});
  Scheduler scheduler(pool, {.clock = &clock});
  auto parent = scheduler.schedule(1s, [&] {
    auto child = scheduler.submit(nothing);
    added.open();
    return child.wait_for(patience);
  });
  scheduler.schedule(1s, nothing);
  clock.advance(1s);
  EXPECT_TRUE(parent.get());
}

TEST_F(OnAPool, DecoratorsWrapOnceAndTheyAndTheContextApplyToEveryRun) {
  Log wrapped;
  ContextLocal<std::string> user;
  ThreadPool pool({.core_threads = 1, .decorator = [&](Task task) {
                     wrapped.add("pool");
                     return logging(log, "outer", std::move(task));
                   }});
  Scheduler scheduler(pool, {.clock = &clock, .decorator = [&](Task task, const JobInfo& job) {
                               wrapped.add(std::string(job.name) + (job.repeats ? "*" : ""));
                               return logging(log, "inner", std::move(task));
                             }});
  const auto who = [&] { log.add(user.get() ? *user.get() : "nobody"); };
  {
    const auto scope = user.set("ann");
    scheduler.schedule_at_fixed_rate(1s, 2s, who, {.name = "series"});
  }
  scheduler.schedule(2s, who, {.name = "once"});
  const auto scope = user.set("advancer");
  clock.advance(3s);
  EXPECT_EQ(wrapped.text(), "series* pool once pool");
  EXPECT_EQ(log.text(), "outer inner ann outer inner nobody outer inner ann");
}

TEST_F(OnAPool, HooksSeeTheContextOfEveryRun) {
  ContextLocal<std::string> user;
  const auto who = [&] { log.add(user.get() ? *user.get() : "nobody"); };
  ThreadPool pool({.core_threads = 1, .queue_capacity = 0, .before_task = who});
  Scheduler scheduler(pool, {.clock = &clock});
  {
    const auto scope = user.set("series");
    scheduler.schedule_at_fixed_rate(1s, 2s, nothing);
  }
  const auto scope = user.set("once");
  scheduler.schedule(2s, [&] {
    const auto inner = user.set("awaited");
    scheduler.submit(nothing).get();
  });
  clock.advance(3s);
  EXPECT_EQ(log.text(), "series once awaited series");
}

TEST_F(OnAPool, HooksDoNotRunForAJobThatWasCancelledInTheQueue) {
  ThreadPool pool({.core_threads = 1, .before_task = log.adder("before")});
  Scheduler scheduler(pool);
  pool.pause();
  auto job = scheduler.submit(log.adder("job"));
  EXPECT_TRUE(eventually([&] { return pool.stats().queued == 1; }));
  job.cancel();
  pool.close();
  EXPECT_EQ(log.text(), "");
}

TEST_F(OnAPool, CancellingADecoratedJobFreesItsWrapperToo) {
  Scheduler scheduler({.decorator = [&](Task task, const JobInfo&) -> Task {
    return [held = capture(), task = std::move(task)]() mutable { task(); };
  }});
  auto job = scheduler.schedule(1h, [held = capture()] {});
  job.cancel();
  EXPECT_EQ(log.text(), "freed freed");
  EXPECT_EQ(scheduler.stats().pending, 0U);
}

TEST_F(OnAPool, ADecoratorThatThrowsOrReturnsNothingSchedulesNothing) {
  Scheduler scheduler({.decorator = [](Task, const JobInfo& job) {
    if (job.repeats) throw std::runtime_error("no");
    return Task();
  }});
  EXPECT_TRUE(throws<std::invalid_argument>([&] { scheduler.execute([held = capture()] {}); }));
  EXPECT_TRUE(throws<std::runtime_error>(
      [&] { scheduler.schedule_at_fixed_rate(0s, 1s, [held = capture()] {}); }));
  EXPECT_EQ(log.text(), "freed freed");
}

TEST_F(OnAPool, AWrapperThatThrowsIsReportedAndCancelsAOneShot) {
  Scheduler scheduler({.clock = &clock,
                       .decorator = [](Task task, const JobInfo&) -> Task {
                         return [task = std::move(task)] { throw std::runtime_error("wrapper"); };
                       },
                       .on_error = errors.error_handler()});
  auto job = scheduler.schedule(1s, nothing);
  clock.advance(1s);
  EXPECT_TRUE(job.cancelled());
  EXPECT_EQ(job.counts().runs, 0U);
  EXPECT_EQ(errors.text(), "wrapper");
}

TEST_F(OnAPool, AHookThatThrowsCancelsAOneShotAndCostsASeriesOneRun) {
  ThreadPool pool({.core_threads = 1, .on_error = errors.error_handler(), .before_task = [&] {
                     if (clock.now() == start + 2s) throw std::runtime_error("hook");
                   }});
  Scheduler scheduler(pool, {.clock = &clock});
  auto once = scheduler.schedule(2s, stamp("once"));
  auto series = scheduler.schedule_at_fixed_rate(1s, 1s, stamp());
  clock.advance(3s);
  EXPECT_TRUE(once.cancelled());
  EXPECT_EQ(log.text(), "1 3");
  EXPECT_EQ(errors.text(), "hook hook");
  EXPECT_EQ(text_of(series.counts()), "2 runs, 0 failures, 1 misses");
}

}  // namespace
}  // namespace crewpool::test
