// Options and limits: defaults, validation, prestart, keep-alive and resize.

#include "support/support.hpp"

namespace crewpool::test {
namespace {

using namespace std::chrono_literals;

std::string sizes_of(const ThreadPool& pool) {
  const PoolLimits limits = pool.limits();
  return std::to_string(*limits.core_threads) + "/" + std::to_string(*limits.max_threads);
}

// Grows a pool to `threads` threads and lets them all go idle.
void spike(ThreadPool& pool, std::size_t threads) {
  Gate gate;
  occupy(pool, gate, threads);
  gate.open();
  pool.wait_idle();
}

TEST(Options, TheDefaultIsALazyBoundedPoolOfTheAvailableCpus) {
  const ThreadPool pool;
  const PoolLimits limits = pool.limits();
  EXPECT_EQ(limits.core_threads, available_cpus());
  EXPECT_EQ(limits.max_threads, available_cpus());
  EXPECT_EQ(limits.queue_capacity, 65'536U);
  EXPECT_TRUE(limits.keep_alive == Duration(60s));
  EXPECT_FALSE(*limits.core_timeout);
  EXPECT_EQ(pool.name(), "crewpool");
  EXPECT_EQ(pool.stats().threads, 0U);
}

TEST(Options, AnUnsetSizeFollowsTheOther) {
  EXPECT_EQ(sizes_of(ThreadPool(5)), "5/5");
  EXPECT_EQ(sizes_of(ThreadPool({.core_threads = 7})), "7/7");
  EXPECT_EQ(sizes_of(ThreadPool({.core_threads = 0})), "0/1");
  EXPECT_EQ(sizes_of(ThreadPool({.max_threads = 1})), "1/1");
  EXPECT_EQ(ThreadPool({.max_threads = unbounded}).limits().core_threads, available_cpus());
}

testing::AssertionResult refused(const PoolOptions& options, std::string_view message) {
  return throws<std::invalid_argument>([&] { const ThreadPool pool(options); }, message);
}

TEST(Options, InvalidOnesNameTheFieldAndItsValue) {
  EXPECT_TRUE(throws<std::invalid_argument>([] { const ThreadPool pool(0); }, "max_threads is 0"));
  EXPECT_TRUE(refused({.max_threads = 0}, "max_threads is 0"));
  EXPECT_TRUE(refused({.core_threads = 3, .max_threads = 2}, "max_threads is 2"));
  EXPECT_TRUE(refused({.core_threads = SIZE_MAX}, "core_threads is " + std::to_string(SIZE_MAX)));
  EXPECT_TRUE(refused({.max_threads = thread_limit + 1}, "max_threads is 1000001"));
  EXPECT_TRUE(refused({.keep_alive = -1ns}, "keep_alive is -1"));
  EXPECT_TRUE(refused({.keep_alive = 0s, .core_timeout = true}, "keep_alive is 0"));
  EXPECT_TRUE(refused({.name = std::string("a\0b", 3)}, R"(name is "a\x00b")"));
  EXPECT_TRUE(refused({.growth = static_cast<Growth>(9)}, "growth is 9"));
  EXPECT_TRUE(refused({.when_full = static_cast<WhenFull>(-1)}, "when_full is -1"));
  EXPECT_TRUE(refused({.stack_size = 1}, "stack_size is 1"));
  EXPECT_TRUE(refused({.thread_factory = [](const std::function<void()>&) { return std::thread(); },
                       .stack_size = 1'048'576},
                      "stack_size is 1048576"));
}

TEST(Options, AMaxThatAnUnboundedQueueWouldNeverReachPointsToThreadsFirst) {
  PoolOptions options{.core_threads = 0, .max_threads = 2, .queue_capacity = unbounded};
  EXPECT_TRUE(refused(options, "threads_first"));
  options.max_threads = 1;
  EXPECT_EQ(sizes_of(ThreadPool(options)), "0/1");
  options.max_threads = 2;
  options.growth = Growth::threads_first;
  EXPECT_EQ(sizes_of(ThreadPool(options)), "0/2");
}

TEST(Options, AnInvalidSubmissionChangesNothing) {
  ThreadPool pool(1);
  const auto invalid = throws<std::invalid_argument>;
  const std::function<void()> empty;
  const std::function<void()> body = [] {};
  EXPECT_TRUE(invalid([&] { pool.execute(empty); }, "task"));
  EXPECT_TRUE(invalid([&] { pool.execute(Task()); }, "task"));
  EXPECT_TRUE(invalid([&] { pool.submit(empty); }, "task"));
  EXPECT_TRUE(invalid([&] { pool.try_execute(empty); }, "task"));
  EXPECT_TRUE(invalid([&] { pool.try_submit(empty); }, "task"));
  EXPECT_TRUE(invalid([&] { pool.pause(Task()); }, "task"));
  EXPECT_TRUE(invalid([&] { pool.execute(body, {.priority = 3}); }, "priority is 3"));
  EXPECT_TRUE(invalid([&] { pool.try_submit(body, {.queue_deadline = 0s}); }, "queue_deadline"));
  EXPECT_EQ(pool.stats().largest, 0U);
  EXPECT_EQ(pool.stats().rejected, 0U);
}

TEST(Prestart, StopsAtTheCoreAndSaysWhatItStarted) {
  ThreadPool pool({.core_threads = 3, .max_threads = 5});
  EXPECT_TRUE(pool.prestart_one());
  EXPECT_EQ(pool.prestart(), 2U);
  EXPECT_FALSE(pool.prestart_one());
  EXPECT_EQ(pool.prestart(), 0U);
  EXPECT_EQ(pool.stats().threads, 3U);
  EXPECT_EQ(pool.stats().active, 0U);
}

TEST(Prestart, HappensAtConstructionOnRequestAndNeverAfterShutdown) {
  EXPECT_EQ(ThreadPool({.core_threads = 2, .prestart = true}).stats().threads, 2U);
  ThreadPool pool(2);
  pool.shutdown();
  EXPECT_EQ(pool.prestart(), 0U);
}

TEST(KeepAlive, SurplusThreadsRetireTogetherAndNeverUndershootTheCore) {
  ThreadPool pool({.core_threads = 2, .max_threads = 8, .queue_capacity = 0, .keep_alive = 1ms});
  for (int round = 0; round < 10; ++round) {
    spike(pool, 8);
    ASSERT_TRUE(eventually([&] { return pool.stats().threads <= 2; }));
    let_pass(2ms);
    EXPECT_EQ(pool.stats().threads, 2U);
  }
  EXPECT_EQ(pool.stats().largest, 8U);
  EXPECT_EQ(pool.stats().completed, 80U);
}

TEST(KeepAlive, IsWaitedOutEvenByCoreThreadsThatMayLeave) {
  ThreadPool pool({.core_threads = 2, .keep_alive = 20ms, .core_timeout = true});
  const auto start = std::chrono::steady_clock::now();
  spike(pool, 2);
  EXPECT_TRUE(settles_at(pool, 0));
  EXPECT_TRUE(std::chrono::steady_clock::now() - start >= 20ms);
  EXPECT_EQ(pool.submit([] { return 1; }).get(), 1);
}

TEST(KeepAlive, ARetiringWorkerNeverStrandsATask) {
  for (const Growth growth : {Growth::queue_first, Growth::threads_first}) {
    ThreadPool pool({.core_threads = 0, .max_threads = 1, .keep_alive = 0s, .growth = growth});
    for (int i = 0; i < 500; ++i) ASSERT_TRUE(pool.submit([] {}).wait_for(patience));
    EXPECT_EQ(pool.stats().largest, 1U);
  }
}

TEST(KeepAlive, ATrickleOfWorkDoesNotKeepASpikesThreads) {
  ThreadPool pool({.core_threads = 1, .max_threads = 8, .queue_capacity = 0, .keep_alive = 100ms});
  spike(pool, 8);
  EXPECT_TRUE(eventually([&] {
    pool.execute([] {});
    pool.wait_idle();
    return pool.stats().threads <= 2;
  }));
}

TEST(Resize, ChangesSeveralLimitsAtOnceAndKeepsTheRest) {
  ThreadPool pool({.core_threads = 1, .queue_capacity = 5});
  pool.resize({.core_threads = 4, .max_threads = 6, .keep_alive = 1s, .core_timeout = true});
  const PoolLimits limits = pool.limits();
  EXPECT_EQ(sizes_of(pool), "4/6");
  EXPECT_EQ(limits.queue_capacity, 5U);
  EXPECT_TRUE(limits.keep_alive == Duration(1s) && *limits.core_timeout);
  EXPECT_EQ(pool.stats().threads, 0U);
}

TEST(Resize, ThatIsInvalidChangesNothing) {
  ThreadPool pool({.core_threads = 2, .max_threads = 4, .queue_capacity = 5, .keep_alive = 0s});
  const auto refuses = [&](const PoolLimits& limits, std::string_view field) {
    return throws<std::invalid_argument>([&] { pool.resize(limits); }, field);
  };
  EXPECT_TRUE(refuses({.core_threads = 5, .queue_capacity = 9}, "core_threads is 5"));
  EXPECT_TRUE(refuses({.max_threads = 1}, "max_threads is 1"));
  EXPECT_TRUE(refuses({.core_threads = 0, .max_threads = 0}, "max_threads is 0"));
  EXPECT_TRUE(refuses({.queue_capacity = unbounded}, "threads_first"));
  EXPECT_TRUE(refuses({.core_threads = 1, .keep_alive = -1s}, "keep_alive"));
  EXPECT_TRUE(refuses({.core_timeout = true}, "core_timeout"));
  pool.resize({.keep_alive = 1s, .core_timeout = true});
  EXPECT_TRUE(refuses({.keep_alive = 0s}, "keep_alive is 0"));
  EXPECT_EQ(sizes_of(pool), "2/4");
  EXPECT_EQ(pool.limits().queue_capacity, 5U);
}

TEST(Resize, RaisingTheCoreStartsThreadsForQueuedTasksAndRaisingTheMaxStartsNone) {
  Gate gate;
  ThreadPool pool(1);
  occupy(pool, gate);
  for (int i = 0; i < 3; ++i) pool.execute(gate.blocker());
  pool.submit(gate.blocker()).cancel();
  pool.resize({.max_threads = 10});
  EXPECT_EQ(pool.stats().threads, 1U);
  pool.resize({.core_threads = 2});
  gate.await_arrivals(2);
  EXPECT_EQ(pool.stats().threads, 2U);
  pool.resize({.core_threads = 10});
  gate.await_arrivals(4);
  EXPECT_LE(pool.stats().threads, 4U);
  gate.open();
}

TEST(Resize, CanBeCheckedWithoutBeingApplied) {
  const ThreadPool pool(2);
  pool.check_limits({.max_threads = 8});
  EXPECT_TRUE(throws<std::invalid_argument>([&] { pool.check_limits({.max_threads = 1}); },
                                            "core_threads is 2"));
  EXPECT_EQ(pool.limits().max_threads, 2U);
}

TEST(Resize, ALowerCoreWaitsOutTheKeepAliveAndAShorterOneReachesIdleThreads) {
  ThreadPool pool({.core_threads = 4, .keep_alive = 1h, .prestart = true});
  pool.resize({.core_threads = 1});
  let_pass(10ms);
  EXPECT_EQ(pool.stats().threads, 4U);
  pool.resize({.keep_alive = 1ms});
  EXPECT_TRUE(settles_at(pool, 1));
  pool.resize({.core_timeout = true});
  EXPECT_TRUE(settles_at(pool, 0));
  EXPECT_EQ(pool.stats().largest, 4U);
}

TEST(Resize, ALowerMaxRetiresIdleThreadsAtOnceAndBusyOnesAfterTheirTask) {
  Gate gate;
  Gate later;
  ThreadPool pool({.core_threads = 5, .keep_alive = 1h, .prestart = true});
  occupy(pool, gate, 3);
  pool.resize({.core_threads = 1, .max_threads = 1});
  EXPECT_TRUE(settles_at(pool, 3));
  for (int i = 0; i < 3; ++i) pool.execute(later.blocker());
  gate.open();
  later.await_arrivals(1);
  EXPECT_TRUE(settles_at(pool, 1));
  EXPECT_EQ(pool.stats().queued, 2U);
  later.open();
}

TEST(Resize, FromATaskDoesNotStopThatTask) {
  ThreadPool pool(3);
  EXPECT_FALSE(pool.submit([&](const std::stop_token& token) {
                     pool.resize({.core_threads = 0, .max_threads = 1, .keep_alive = 1ms});
                     return token.stop_requested();
                   })
                   .get());
}

TEST(Resize, ASmallerQueueKeepsItsTasksAndBindsAtOnce) {
  Log log;
  Gate gate;
  ThreadPool pool({.core_threads = 1, .queue_capacity = 100});
  occupy(pool, gate);
  for (const char* name : {"a", "b", "c"}) pool.execute(log.adder(name));
  pool.resize({.queue_capacity = 1});
  EXPECT_FALSE(pool.try_execute(log.adder("d")));
  EXPECT_EQ(pool.stats().queued, 3U);
  pool.resize({.queue_capacity = 5});
  EXPECT_EQ(fill(pool, gate), 2U);
  gate.open();
  pool.wait_idle();
  EXPECT_EQ(log.text(), "a b c");
}

TEST(Resize, ThatMakesTheLastBusyThreadSurplusStillLetsAPauseCallBack) {
  Gate gate;
  Log log;
  Gate idler;  // keeps the other thread from leaving first
  std::atomic<bool> first = true;
  ThreadPool pool({.core_threads = 2, .prestart = true, .on_thread_start = [&] {
                     if (first.exchange(false)) idler.pass();
                   }});
  pool.execute([&] {
    gate.pass();
    pool.resize({.core_threads = 1, .max_threads = 1});
  });
  gate.await_arrivals();
  pool.pause(log.adder("quiet"));
  gate.open();
  EXPECT_EQ(log.await(1), Strings{"quiet"});
  idler.open();
}

}  // namespace
}  // namespace crewpool::test
